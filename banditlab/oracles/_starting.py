"""Starting any oracle, built in or not, and saying at once what its model lacks."""

from collections.abc import Callable
from functools import partial
from typing import Any

from banditlab._compiler.copies import faithful_copy
from banditlab._compiler.instances import class_of, is_compiled, is_started
from banditlab._core.component import is_recipe, spell
from banditlab._core.problem import Problem
from banditlab.oracles._oracle import Model, Oracle

_PROBE = Problem(2, noise_std=1, theta_norm=1, n_arms=2, arm_norm=1, horizon=10)


def start_model(oracle: Any, problem: Problem, seed: int, needs: tuple[str, ...] = ()) -> Any:
    model = start_apart(oracle, problem, seed)
    _refuse_missing(oracle, needs, partial(has, model))
    return model


def check_model(model: Any, needs: tuple[str, ...]) -> None:
    """Of one that takes another's place."""
    if is_compiled(class_of(model)) and is_recipe(model) and not isinstance(model, Model):
        raise ValueError(f"{spell(model)} is a recipe, not a model; assign what its start returns")
    _refuse_missing(model, needs, partial(has, model))


def start_apart(recipe: Any, problem: Problem, seed: int) -> Any:
    """A recipe that is its own learner is copied, or one run's learning would reach the next."""
    learner = recipe.start(problem, seed=seed)
    if getattr(learner, "_dim", problem.dim) != problem.dim and is_started(learner):
        raise ValueError(
            f"its start returned a learner for dim={learner._dim}, not {problem.dim}; "
            "pass on the problem that start is given"
        )
    return faithful_copy(learner) if learner is recipe else learner


def require_methods(oracle: Any, needs: tuple[str, ...]) -> None:
    """Refuse now an oracle whose model would lack something later."""
    if not is_recipe(oracle):
        raise ValueError(
            f"oracle must be one such as Ridge(), not {spell(oracle)}; give other arguments by name"
        )
    if isinstance(oracle, Oracle) and oracle._is_as_built():
        lacking = oracle._cannot_serve()
        _refuse_missing(oracle, needs, lambda name: has(oracle, name) and name not in lacking)
        return
    try:
        model = oracle.start(_PROBE, seed=0)
    except (Exception, SystemExit):
        return  # it may fit only its own problem; `start_model` checks again
    _refuse_missing(oracle, needs, partial(has, model))


def has(model: object, name: str) -> bool:
    """The class is asked first, since a property may take a compilation to give its value."""
    return hasattr(type(model), name) or hasattr(model, name)


def defined(learner: object, name: str) -> Any:
    """Its attribute, or None. One that `__getattr__` forwards speaks of another object."""
    is_own = hasattr(type(learner), name) or name in getattr(learner, "__dict__", ())
    return getattr(learner, name, None) if is_own else None


def _refuse_missing(oracle: object, needs: tuple[str, ...], offers: Callable[[str], bool]) -> None:
    for name in ("predict", "learn", *needs):
        if not offers(name):
            raise ValueError(
                f"{spell(oracle)} has no {name} method, which this use needs; "
                "choose an oracle that has one"
            )
