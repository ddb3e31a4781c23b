"""The NumPy that we add to Numba's. NumPy itself gives each expected value."""

import numpy as np
import pytest
from sketch import both_ways, calculator

import banditlab as bl
from banditlab._compiler.fallback import strictly

X = np.random.default_rng(0).normal(size=(4, 3))
START = (
    "self.rng, self.V, self.Vinv = bl.make_rng(0, 'agent'), np.eye(3), np.eye(3); "
    "self.cube = np.sin(np.arange(24.0)).reshape(2, 4, 3)"
)


def assert_alike(lines, expressions, times=1):
    cls = calculator(START, *lines, f"return ({', '.join(expressions)},)")
    (plain, _), (compiled, _) = both_ways(cls, X, times)
    for wanted, found in zip(plain, compiled, strict=True):
        for text, one, other in zip(expressions, wanted, found, strict=True):
            np.testing.assert_allclose(
                other, one, rtol=1e-12, atol=1e-14, err_msg=text, strict=True
            )


def test_reductions_along_an_axis():
    assert_alike(
        ["holed = x.copy(); holed[1, 1] = np.nan"],
        [
            "x.max(axis=1)",
            "np.max(self.cube, axis=-2)",
            "holed.max(0)",
            "x.T.min(axis=0, keepdims=True)",
            "x.max()",
            "np.any(x > 1, axis=1)",
            "(x > -1).all(axis=0)",
            "x.mean(axis=0)",
            "(x > 0).mean(axis=1)",
            "np.mean(x[0], axis=0)",
            "(x > 0).sum(axis=0)",
            "np.linalg.norm(x, axis=1)",
            "np.linalg.norm(x, axis=1, keepdims=True)",
            "np.linalg.norm(x, 1, axis=0)",
            "np.linalg.norm(x, ord=np.inf, axis=0)",
            "np.linalg.norm(x[0], 1)",
        ],
    )


def test_a_constant_may_reach_a_call_through_a_tuple():
    assert_alike(
        ["axis, keep = 1, True", "spellings = ('kd,kd->k', 'kd->d')"],
        ["x.max(axis=axis, keepdims=keep)", "np.einsum(spellings[0], x, x)"],
    )


def test_a_constant_may_reach_a_call_as_a_default():
    @bl.compiled
    class Longest:
        def start(self, problem, seed=0):
            return self

        def learn(self, x, y):
            pass

        def lengths(self, x, keepdims=True):
            return np.linalg.norm(x, axis=1, keepdims=keepdims)

        def predict(self, x):
            return self.lengths(x)[:, 0]

    with strictly():
        assert Longest().start(bl.Problem(2)).predict([[3, 4], [0, 2]]).tolist() == [5, 2]


def test_a_method_belongs_to_the_array_that_it_was_taken_from():
    lines = [
        "v, z = x[0].copy(), 0.0",
        "for i in range(2): before = v.sum; v = v * 2; z += before()",
    ]
    assert_alike(lines, ["z"])


def test_an_outer_product_may_overwrite_its_factors():
    assert_alike(["A = x[:3].copy()", "np.outer(A[0], A[1], A)"], ["A"])


def test_a_method_that_may_raise_numpys_error_compiles():
    assert_alike(["if len(x) == 0: raise np.linalg.LinAlgError('no rows')"], ["x"])


def test_einsum():
    assert_alike(
        [],
        [
            "np.einsum('kd,de,ke->k', x, self.V + 1, x)",
            "np.einsum('...d,...d->...', self.cube, x, optimize=True)",
            "np.einsum('j,i', x[0], x[:, 0])",
            "np.einsum('ii', x[:3])",
            "np.einsum('kd,kd->d', x, x[:1])",
        ],
    )


def test_dtypes_and_inverses_that_are_assigned():
    lines = [
        "self.V += np.outer(x[0], x[0])",
        "self.Vinv = np.linalg.inv(self.V)",
        "first = self.Vinv",
        "self.Vinv = np.linalg.pinv(self.V)",
    ]
    made = ["np.ones(2, dtype=bool)", "(3 * x).astype(int)", "np.zeros(2, float)"]
    assert_alike(lines, [*made, "first", "self.Vinv"], times=2)


def test_ties_fall_and_small_directions_are_cut_as_in_numpy():
    assert_alike(
        [
            "tied = np.round(self.rng.random(60) * 3)",
            "twice = np.hstack((x, x[:, :1] / 3 + x[:, 1:2] * (1 + 2e-15)))",
        ],
        [
            "np.argsort(-tied)",
            "tied.argsort(kind='stable')",
            "x[:, 0].argsort()",
            "np.argpartition(tied, -5)",
            "np.partition(self.cube.ravel(), 7)",
            "np.linalg.lstsq(twice, np.arange(4.0), rcond=None)[0]",
            "np.linalg.norm(x, 'fro')",
        ],
    )


def test_a_generator_gives_numpys_draws():
    assert_alike(
        ["p = np.array([0.1, 0.0, 0.6, 0.3]); cov = np.linalg.inv(self.V + np.outer(x[0], x[0]))"],
        [
            "self.rng.integers(7)",
            "self.rng.integers(2, 5, size=3)",
            "self.rng.choice(4, p=p)",
            "self.rng.choice(9)",
            "self.rng.choice(np.flatnonzero(p))",
            "self.rng.choice(x[:, 0], size=3, p=p)",
            "self.rng.multivariate_normal(x[1], cov)",
            "self.rng.multivariate_normal(x[1], cov, 2, method='cholesky')",
        ],
        times=20,
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [("self.rng.choice(3, p=x[0])", "add up to 1"), ("np.einsum('kd,dk', x, x)", "broadcast")],
)
def test_what_numpy_refuses_is_refused(line, cause):
    with pytest.raises(ValueError, match=cause):
        bl.compiled(calculator(START, f"return {line}"))().start(bl.Problem(3)).predict(X)
