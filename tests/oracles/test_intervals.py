"""`interval` and `upper` of the built-in models."""

import numpy as np
import pytest
from scipy.special import expit

import banditlab as bl

RNG = np.random.default_rng(0)
X, Y, ARMS = RNG.normal(size=(30, 3)), RNG.integers(2, size=30), RNG.normal(size=(4, 3))
RADII = [0.7, np.arange(4.0)]


def widths(gram):
    return np.sqrt(np.diag(ARMS @ np.linalg.solve(gram, ARMS.T)))


@pytest.mark.parametrize("radius", RADII)
def test_ridges_interval(radius):
    model, gram = bl.Ridge(2).start(bl.Problem(3)), 2 * np.eye(3) + X.T @ X
    model.learn(X, Y)
    centres, half_widths = model.interval(ARMS.tolist(), radius)
    assert centres == pytest.approx(ARMS @ np.linalg.solve(gram, X.T @ Y))
    assert half_widths == pytest.approx(radius * widths(gram))


@pytest.mark.parametrize("radius", RADII)
def test_logistics_interval_is_in_probabilities_and_its_upper_in_logits(radius):
    model = bl.Logistic(2, exact=True).start(bl.Problem(3))
    model.learn(X, Y)
    fitted, logits = expit(X @ model.coef), ARMS @ model.coef
    reach = radius * widths(2 * np.eye(3) + (fitted * (1 - fitted) * X.T) @ X)
    centres, half_widths = model.interval(ARMS.tolist(), radius)
    assert centres - half_widths == pytest.approx(expit(logits - reach))
    assert centres + half_widths == pytest.approx(expit(logits + reach))
    assert model.upper(ARMS, radius) == pytest.approx(logits + reach)


@pytest.mark.parametrize("oracle", [bl.Ridge(), bl.Logistic(1)], ids=repr)
@pytest.mark.parametrize(
    ("arms", "radius"),
    [(ARMS[:, :2], 1.0), (ARMS[0], 1.0), (ARMS, np.ones(3)), (ARMS[:1], np.ones(3))],
)
def test_wrong_shapes_are_refused(oracle, arms, radius):
    with pytest.raises(ValueError, match=r"arms|shape"):
        oracle.start(bl.Problem(3)).interval(arms, radius)
