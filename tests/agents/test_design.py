import numpy as np
import pytest
from exact import EXACT, near

import banditlab as bl


def leverages(arms, weights):
    root = np.linalg.pinv(np.sqrt(weights)[:, None] * arms, rcond=1e-12)
    return np.square(arms @ root).sum(axis=1)


@pytest.mark.parametrize("case", EXACT["design"], ids=lambda case: case["name"])
def test_exact_designs(case):
    arms, expected = np.array(case["arms"]), case["expected"]
    weights = bl.g_optimal(arms, tol=1e-9)
    assert leverages(arms, weights) == near(expected["leverage"], case)
    if expected["weights"] is not None:
        assert weights == near(expected["weights"], case)


@pytest.mark.parametrize("size", [1e-200, 1, 1e140])
@pytest.mark.parametrize("shape", [(300, 12), (5, 40), (30, 1)])
def test_the_certificate_holds_on_ill_conditioned_arms(shape, size):
    """g does not depend on the basis, so it is checked in a well-conditioned one."""
    rng = np.random.default_rng(0)
    arms = rng.normal(size=shape)
    turn = np.linalg.qr(rng.normal(size=(shape[1], shape[1])))[0]
    weights = bl.g_optimal(size * (arms * np.geomspace(1, 1e-6, shape[1])) @ turn, tol=1e-4)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert leverages(arms, weights).max() <= min(shape) * (1 + 1.01e-4)


def test_zero_arms_share_alike():
    assert list(bl.g_optimal(np.zeros((2, 3)))) == [0.5, 0.5]


@pytest.mark.parametrize(
    ("arms", "tol", "cause"),
    [([1, 2], 0.1, "shape"), ([[]], 0.1, "shape"), ([[np.nan]], 0.1, "NaN"), ([[1]], 0, "tol")],
)
def test_bad_input(arms, tol, cause):
    with pytest.raises(ValueError, match=cause):
        bl.g_optimal(arms, tol=tol)
