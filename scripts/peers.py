"""Other bandit libraries, each driven through the fastest public interface found for it.

Every adapter learns after each round and returns the arms it chose. A round is (inputs, rewards),
and only the chosen arm's reward is read. The inputs are the (K, d) action set for a shared model,
and one row, intercept included, for the `per_arm` adapters. LinUCB is in float64, with α = λ = 1
and no added intercept. Each library is imported by its adapter, so make a short run before timing.
"""

import random
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Round = tuple[Floats, Floats]


def coba_linucb(rounds: Iterable[Round], dim: int, n_arms: int) -> list[int]:
    """coba's LinUCB on the action features alone. It breaks exact ties at random."""
    from coba.learners import LinUCBLearner

    learner = LinUCBLearner(alpha=1, features=["a"])  # λ is fixed at 1
    chosen = []
    for inputs, rewards in rounds:
        actions = inputs.tolist()  # its encoder does not take arrays
        action, probability = learner.predict(None, actions)
        arm = actions.index(action)
        learner.learn(None, action, rewards[arm], probability)
        chosen.append(arm)
    return chosen


def _mabwiser(dim: int, n_models: int) -> Any:
    from mabwiser.mab import MAB, LearningPolicy

    bandit = MAB(list(range(n_models)), LearningPolicy.LinUCB(alpha=1.0, l2_lambda=1.0), n_jobs=1)
    bandit.fit([], [], np.empty((0, dim)))  # it refuses to predict before a fit
    return bandit


def mabwiser_linucb(rounds: Iterable[Round], dim: int, n_arms: int) -> list[int]:
    """MABWiser's LinUCB with a single arm, which scores the K actions as K contexts.

    No option stops it from copying the model and inverting the Gram matrix at every update.
    """
    bandit = _mabwiser(dim, 1)
    only_arm = np.zeros(1, dtype=int)
    chosen = []
    for inputs, rewards in rounds:
        scores = bandit.predict_expectations(inputs)  # a bare dict when there is one context
        bounds = [row[0] for row in scores] if n_arms > 1 else [scores[0]]
        arm = bounds.index(max(bounds))
        bandit.partial_fit(only_arm, rewards[arm : arm + 1], inputs[arm : arm + 1])
        chosen.append(arm)
    return chosen


def mabwiser_per_arm(rounds: Iterable[Round], dim: int, n_arms: int) -> list[int]:
    """MABWiser's LinUCB as designed. It copies every arm's model at every update."""
    bandit = _mabwiser(dim, n_arms)
    arms = np.arange(n_arms)
    chosen = []
    for inputs, rewards in rounds:
        row = inputs[None]
        arm = bandit.predict(row)
        bandit.partial_fit(arms[arm : arm + 1], rewards[arm : arm + 1], row)
        chosen.append(arm)
    return chosen


def contextualbandits_linucb(rounds: Iterable[Round], dim: int, n_arms: int) -> list[int]:
    """The public ridge model under contextualbandits' LinUCB, used as one shared model.

    The policy class, `online.LinUCB`, adds joblib dispatch to every call and is much slower.
    """
    from contextualbandits.linreg import LinearRegression

    model = LinearRegression(lambda_=1.0, fit_intercept=False, method="sm", use_float=False)
    chosen = []
    for inputs, rewards in rounds:
        arm = int(model.predict_ucb(inputs, 1.0).argmax())
        model.partial_fit(inputs[arm : arm + 1], rewards[arm : arm + 1])
        chosen.append(arm)
    return chosen


def contextualbandits_per_arm(rounds: Iterable[Round], dim: int, n_arms: int) -> list[int]:
    """contextualbandits' LinUCB policy. Its first arm is random, as are ties among untried arms."""
    from contextualbandits.online import LinUCB

    policy = LinUCB(
        n_arms, alpha=1.0, lambda_=1.0, fit_intercept=False, use_float=False, random_state=1
    )
    arms = np.arange(n_arms)
    chosen = []
    for inputs, rewards in rounds:
        row = inputs[None]
        arm = int(policy.predict(row)[0])
        policy.partial_fit(row, arms[arm : arm + 1], rewards[arm : arm + 1])
        chosen.append(arm)
    return chosen


def contextualbandits_ridge_per_arm(rounds: Iterable[Round], dim: int, n_arms: int) -> list[int]:
    """The same per-arm models in a plain list, which avoids the policy's joblib dispatch."""
    from contextualbandits.linreg import LinearRegression

    models = [
        LinearRegression(lambda_=1.0, fit_intercept=False, method="sm", use_float=False)
        for _ in range(n_arms)
    ]
    chosen = []
    for inputs, rewards in rounds:
        row = inputs[None]
        bounds = [model.predict_ucb(row, 1.0)[0] for model in models]
        arm = bounds.index(max(bounds))
        models[arm].partial_fit(row, rewards[arm : arm + 1])
        chosen.append(arm)
    return chosen


def vowpal_wabbit(rounds: Iterable[Round], dim: int, n_arms: int) -> list[int]:
    """SquareCB with default tuning, since Vowpal Wabbit has no LinUCB. Its regret will differ.

    It fits one shared model by online gradient descent, in float32, and samples its arm.
    """
    from vowpalwabbit import Workspace

    rng = random.Random(0)
    line = "|a " + " ".join(f"{i}:%.7g" for i in range(dim))
    chosen = []
    with Workspace("--cb_explore_adf --squarecb --noconstant --quiet") as vw:
        label_type, prediction_type = vw.get_label_type(), vw.get_prediction_type()
        for inputs, rewards in rounds:
            rows = inputs.tolist()
            if dim <= 16:  # one call to the parser wins until formatting the numbers dominates
                examples = vw.parse([line % tuple(row) for row in rows], label_type)
            else:
                examples = [vw.example({"a": dict(enumerate(row))}, label_type) for row in rows]
                for example in examples:
                    example.setup_example()
            probabilities = vw.predict(examples, prediction_type)
            arm = rng.choices(range(n_arms), probabilities)[0]
            examples[arm].set_label_string(f"0:{-rewards[arm]}:{probabilities[arm]}")  # a cost
            examples[arm].set_test_only(False)  # reuse the examples instead of rebuilding them
            vw.learn(examples)  # passing only the chosen one would change the update's weight
            vw.finish_example(examples)
            chosen.append(arm)
    return chosen
