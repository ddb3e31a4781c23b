import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import banditlab as bl
from banditlab import bounds

U = [3, 0, -4]  # ‖u‖₀ = 2, ‖u‖₁ = 7, ‖u‖² = 25
BANDIT = {"dim": 3, "reg": 4, "arm_norm": 2, "noise_std": 0.5, "theta_norm": 3, "delta": 0.1}
D = 3 * math.log(1 + 100 * 4 / 12)
NOISE = 0.5 * math.sqrt(2 * math.log(10) + D)
LEADING = 2 * 3 * 0.25 * math.log(100) * math.log(100**1.5 / 0.1)
L = math.log(math.e + 30)
A = 2 + math.log2(L)


@pytest.mark.parametrize(
    ("found", "expected"),
    [
        (
            lambda: bounds.ridge_adversarial(100, u=U, reg=4, arm_norm=2, max_target=5),
            4 * 25 * D + 100,
        ),
        (
            lambda: bounds.forward_adversarial(100, u=U, reg=4, arm_norm=2, max_target=5),
            25 * D + 100,
        ),
        (
            lambda: bounds.unregularised_adversarial(
                100, dim=3, arm_norm=2, max_target=5, eigenvalues=[4, 0.5]
            ),
            25 * (3 * math.log(100) + 3 + math.log(8)),
        ),
        (lambda: bounds.rank_eigenvalues([[2, 0], [0, 0], [1, 0], [0, 0.5], [1, 1]]), [4, 0.25]),
        (lambda: bounds.forward_leading_term(100, dim=3, noise_std=0.5, delta=0.1), LEADING),
        (
            lambda: bounds.ridge_leading_term(
                100, dim=3, reg=4, arm_norm=2, noise_std=0.5, delta=0.1
            ),
            LEADING / math.log(2),
        ),
        (lambda: bounds.oful_bounded_rewards(100, **BANDIT), 40 * D**0.5 * (NOISE + 6)),
        (lambda: bounds.oful(100, **BANDIT), 40 * (D / math.log(2)) ** 0.5 * (NOISE + 6)),
        (lambda: bounds.oful_forward(100, **BANDIT), 40 * D**0.5 * (NOISE + 12)),
        (lambda: bounds.seqsew_fixed(U, eta=0.1, tau=0.5, trace=900), 80 * math.log(8) + 225),
        (lambda: bounds.seqsew_fixed([0, 0], eta=0.1, tau=0.5, trace=900), 225),
        (
            lambda: bounds.seqsew_tuned(U, max_target=3, trace=900),
            576 * math.log(1 + 210 / 24) + 144,
        ),
        (
            lambda: bounds.seqsew_adaptive(U, tau=0.5, max_target=3, trace=900),
            1024 * math.log(8) + 225 + 256,
        ),
        (
            lambda: bounds.seqsew_doubling(U, max_target=3, trace=900),
            256 * 18 * L + 64 * 18 * A * math.log(4.5) + (1 + 38 * 9) * A,
        ),
        (
            lambda: bounds.seqsew_risk(U, rounds=12, mean_max_square=9, mean_squared_norm=6),
            64 * 0.75 * 2 * math.log(22) + 6 / 36 + 24,
        ),
    ],
)
def test_each_bound_is_its_formula(found, expected):
    assert found() == pytest.approx(expected)


@st.composite
def hostile_features(draw, longest):
    """Bursts, long silences, nearly parallel rows, and norms that keep growing."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = rng.normal(size=(draw(st.integers(1, longest)), draw(st.integers(1, 4))))
    X = X[0] + draw(st.sampled_from([1e-4, 1, 100])) * X * (
        rng.random(X.shape) < draw(st.sampled_from([0.05, 1]))
    )
    return X * np.geomspace(1, draw(st.sampled_from([1e-3, 1, 1e4])), len(X))[:, None]


def against_an_adversary(oracle, X, sizes, honest_from):
    """Targets of the given sizes: opposite to the forecast, and later with the first feature."""
    model, forecasts, targets = oracle.start(bl.Problem(X.shape[1])), [], []
    for t, (x, size) in enumerate(zip(X, sizes, strict=True)):
        forecasts.append(model.predict(x))
        targets.append(math.copysign(size, x[0] if t >= honest_from * len(X) else -forecasts[-1]))
        model.learn(x, targets[-1])
    y = np.array(targets)
    best = np.linalg.lstsq(X, y)[0]
    loss = np.sum((y - forecasts) ** 2)
    return np.array(forecasts), [
        (u, loss - np.sum((y - X @ u) ** 2)) for u in (best, best / 2, 0 * best)
    ]


shares = st.sampled_from([0, 0.5, 1])


@settings(max_examples=100)
@given(hostile_features(200), st.sampled_from([1e-4, 1, 100]), shares)
def test_ridge_and_forward_keep_their_bounds_on_hostile_sequences(X, reg, honest_from):
    facts = {"arm_norm": np.linalg.norm(X, axis=1).max()}
    for kind, bound in (
        (bl.Ridge, bounds.ridge_adversarial),
        (bl.Forward, bounds.forward_adversarial),
    ):
        forecasts, regrets = against_an_adversary(kind(reg), X, np.ones(len(X)), honest_from)
        largest = max(1, np.abs(forecasts).max()) if kind is bl.Ridge else 1
        for u, regret in regrets:
            assert regret <= bound(len(X), u=u, reg=reg, max_target=largest, **facts) + 1e-9
    regret = against_an_adversary(bl.Forward(0), X, np.ones(len(X)), honest_from)[1][0][1]
    facts |= {"dim": X.shape[1], "max_target": 1, "eigenvalues": bounds.rank_eigenvalues(X)}
    assert regret <= bounds.unregularised_adversarial(len(X), **facts) + 1e-9


class ExactSeqSEW:
    """The paper's Figure 2 in one dimension, by quadrature."""

    def __init__(self, tau, limit):
        sizes = np.geomspace(1e-4, 1e9, 20_000)
        self.grid, self.limit = tau * np.append(sizes, -sizes), limit
        self.weights = np.tile(sizes / (1 + sizes) ** 4, 2)

    def start(self, problem):
        return self

    def predict(self, x):
        return np.average(np.clip(self.grid * x, -self.limit, self.limit), weights=self.weights)

    def learn(self, x, y):
        losses = (y - np.clip(self.grid * x, -self.limit, self.limit)) ** 2
        self.weights *= np.exp(-losses / (8 * self.limit**2))


@given(hostile_features(300), st.sampled_from([1, 50]), shares)
def test_proposition_1_holds_for_the_exact_integral(X, limit, honest_from):
    """Against u = 0 it has no slack for the Monte Carlo error of particles."""
    X, sizes = X[:, :1], np.geomspace(1, limit, len(X))
    tau, trace = np.sum(X**2) ** -0.5, np.sum(X**2)
    for u, regret in against_an_adversary(ExactSeqSEW(tau, limit), X, sizes, honest_from)[1]:
        assert regret <= bounds.seqsew_fixed(u, eta=1 / (8 * limit**2), tau=tau, trace=trace)


@given(hostile_features(600), st.sampled_from([1, 50]), shares)
def test_seqsew_keeps_its_other_bounds_on_hostile_sequences(X, limit, honest_from):
    sizes, trace = np.geomspace(1, limit, len(X)), np.sum(X**2)
    tau, seen = trace**-0.5, {"max_target": sizes.max(), "trace": trace}
    promises = {
        bl.SeqSEW(4 * limit * tau, threshold=limit): partial(
            bounds.seqsew_tuned, max_target=limit, trace=trace
        ),
        bl.SeqSEW(tau, eta="paper"): partial(bounds.seqsew_adaptive, tau=tau, **seen),
        bl.SeqSEW("doubling", eta="paper"): partial(bounds.seqsew_doubling, **seen),
    }
    for oracle, bound in promises.items():
        for u, regret in against_an_adversary(oracle, X, sizes, honest_from)[1]:
            assert regret <= bound(u)


def legend(results):
    return [text.get_text() for text in results.plot(bounds=True).legends[0].get_texts()]


def test_a_bandit_run_carries_the_bound_that_covers_it():
    env = bl.Linear(3, horizon=100, arm_norm=2, theta_norm=3, noise_std=0.5)
    results = bl.compare(
        env, {"r": bl.OFUL(bl.Ridge(4), delta=0.1), "f": bl.OFULf(4, delta=0.1)}, seeds=1
    )
    final = results.curves.query("round == 100")["bound"]
    assert list(final) == pytest.approx(
        [40 * (D / math.log(2)) ** 0.5 * (NOISE + 6), 40 * D**0.5 * (NOISE + 12)]
    )
    assert legend(results) == ["r", "f", "r: OFUL bound", "f: OFUL^f bound"]
    assert (
        "bounded rewards" in legend(bl.compare("Linear(horizon=9)", "OFUL(Ridge(1))", seeds=1))[1]
    )


@pytest.mark.parametrize(
    ("env", "agent", "options"),
    [
        ("Linear(noise='student')", "OFUL", {}),
        ("Linear(misspecification=0.1)", "OFUL", {}),
        ("Linear(arms='gaussian')", "OFUL", {}),
        ("Drifting", "OFULf", {}),
        ("Linear", "OFUL(noise_std=0.01)", {}),
        ("Linear", "OFUL(theta_norm=0.5)", {}),
        ("Linear", "OFUL(Ridge(max_norm=0.5))", {}),
        ("Linear", "OFUL(Forward(discount=0.9))", {}),
        ("Linear", "OFULf(radius='tight')", {}),
        ("Linear", "LinUCB", {}),
        ("Linear", "OFUL", {"delay": 1}),
        ("Linear", "OFUL", {"batch": 2}),
    ],
)
def test_no_bound_is_claimed_where_its_assumptions_fail(env, agent, options):
    assert "bound" not in bl.compare(env, agent, seeds=1, horizon=10, **options).curves


def test_regression_runs_stay_under_the_bounds_that_they_carry():
    oracles = [
        "Ridge",
        "Forward(0)",
        "SeqSEW",
        "SeqSEW(eta='paper')",
        "SeqSEW('doubling', eta='paper')",
        "SeqSEW(threshold=2)",
        "SeqSEW(eta='practical')",
    ]
    results = bl.regress(bl.Linear(3, n_arms=1, horizon=200), oracles, seeds=3)
    covered = results.curves[results.curves["oracle"] != "SeqSEW(eta='practical')"]
    assert (covered["regret"] <= covered["bound"]).all()
    assert legend(results)[7:] == [
        "adversarial bound, by colour",
        "Ridge(): leading term only, δ = 0.05",
        "SeqSEW(): hedged bound",
        "SeqSEW(eta='paper'): Proposition 4",
        "SeqSEW(tau='doubling', eta='paper'): Theorem 8",
        "SeqSEW(threshold=2): Proposition 1",
    ]


def test_proposition_1_stops_where_a_target_passes_the_threshold():
    env = bl.Linear(arms=[[[0.5]], [[0.5]], [[3]], [[0.5]]], theta=[1], noise_std=0)
    assert list(bl.regress(env, bl.SeqSEW(threshold=1), seeds=1).curves["bound"].isna()) == [
        0,
        0,
        1,
        1,
    ]
