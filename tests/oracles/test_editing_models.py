"""`reset`, `copy`, `forget` and `merge`, against least squares on the examples that remain."""

from dataclasses import dataclass

import numpy as np
import pytest
from helpers import taught
from sketch import played

import banditlab as bl
from banditlab._compiler.fallback import strictly

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 5)), RNG.normal(size=60)
PROBLEM = bl.Problem(5)


def assert_has_learnt(model, features, targets, reg):
    gram = reg * np.eye(features.shape[1]) + features.T @ features
    coef = np.linalg.solve(gram, features.T @ targets)
    assert model.coef == pytest.approx(coef, rel=1e-7, abs=1e-9)
    assert model.gram == pytest.approx(gram, rel=1e-7, abs=1e-9)
    assert model.log_det == pytest.approx(np.linalg.slogdet(gram / reg)[1], abs=1e-8)
    loss = reg * coef @ coef + ((targets - features @ coef) ** 2).sum()
    assert model._least_loss == pytest.approx(loss, abs=1e-7)


@pytest.mark.parametrize("oracle", [bl.Ridge(0.3), bl.Forward(1e-5)], ids=repr)
def test_each_gives_the_fit_of_what_remains(oracle):
    model, other = taught(oracle, PROBLEM, X[:40], Y[:40]), bl.Ridge(7).start(PROBLEM)
    twin = model.copy()
    other.learn(X[40:], Y[40:])
    model.forget(X[0], Y[0])
    model.forget(X[1:9], Y[1:9])
    model.learn(X[0], 5, 0.25)
    model.forget(X[0], 5, 0.25)
    assert_has_learnt(model, X[9:40], Y[9:40], oracle.reg)
    model.merge(other)
    assert_has_learnt(model, X[9:], Y[9:], oracle.reg)
    model.reset()
    assert_has_learnt(model, X[:0], Y[:0], oracle.reg)
    twin.merge(twin)
    assert_has_learnt(twin, np.tile(X[:40], (2, 1)), np.tile(Y[:40], 2), oracle.reg)
    assert_has_learnt(other, X[40:], Y[40:], 7)


@pytest.mark.parametrize(
    "oracle", [bl.Ridge(discount=0.9), bl.Ridge(max_norm=0.1), bl.Forward(0)], ids=repr
)
def test_every_kind_resets_and_copies(oracle):
    model, expected = taught(oracle, PROBLEM, X, Y), taught(oracle, PROBLEM, X[:3], Y[:3])
    twin, before = model.copy(), model.predict(X)
    model.reset()
    assert not model.predict(X).any()
    model.learn(X[:3], Y[:3])
    assert list(model.predict(X)) == list(expected.predict(X))
    assert list(twin.predict(X)) == list(before)
    assert hasattr(model, "forget") == hasattr(model, "merge") == ("max_norm" in repr(oracle))


def test_a_window_stays_accurate_over_a_long_run():
    features, targets = RNG.normal(size=(20_000, 5)), RNG.normal(size=20_000)
    model = taught(bl.Ridge(0.01), PROBLEM, features[:20], targets[:20])
    for t in range(20, len(targets)):
        model.learn(features[t], targets[t])
        model.forget(features[t - 20], targets[t - 20])
    assert_has_learnt(model, features[-20:], targets[-20:], 0.01)


@pytest.mark.parametrize(
    ("reg", "edit", "cause"),
    [
        (1, lambda model: model.forget(X[1], 0), "has not learnt"),
        (1e-12, lambda model: model.forget(X[0], Y[0]), "too few digits"),
        (1, lambda model: model.forget([1, 2], 0), "shape"),
        (1, lambda model: model.merge(bl.Ridge()), "started Ridge or Forward"),
        (1, lambda model: model.merge(bl.Ridge(discount=0.9).start(PROBLEM)), "no discount"),
        (1, lambda model: model.merge(bl.Ridge().start(bl.Problem(2))), "same dim"),
        (1e-12, lambda model: model.merge(bl.Ridge(1).start(PROBLEM)), "too much larger"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused_and_changes_nothing(reg, edit, cause):
    model = taught(bl.Ridge(reg), PROBLEM, X[:1], Y[:1])
    before = model.coef
    with pytest.raises(ValueError, match=cause):
        edit(model)
    assert list(model.coef) == list(before)


@bl.compiled
@dataclass
class Federated(bl.Agent):
    """Twenty clients take turns. A server pools what they saw, and keeps the last 50 rounds."""

    def start(self, problem, seed=0):
        self.server = bl.Ridge(1).start(problem)
        self.views = [self.server.copy() for _ in range(20)]
        self.unsent = [self.server.copy() for _ in range(20)]
        self.X, self.y, self.t = np.zeros((problem.horizon, problem.dim)), np.zeros(200), 0
        return self

    def contenders(self, arms, mask):
        return self.views[self.t % 20].upper(arms, 0.7, mask)

    def learn(self, x, reward):
        self.views[self.t % 20].learn(x, reward)
        self.unsent[self.t % 20].learn(x, reward)
        self.X[self.t], self.y[self.t] = x, reward
        self.t += 1
        if self.t % 25 == 0:
            for own in self.unsent:
                self.server.merge(own)
                own.reset()
            for old in range(max(self.t - 75, 0), self.t - 50):
                self.server.forget(self.X[old], self.y[old])
            for k in range(20):
                self.views[k] = self.server.copy()


class FederatedByHand(bl.Agent):
    def start(self, problem, seed=0):
        self.X, self.y = np.empty((0, problem.dim)), np.empty(0)
        return self

    def scores(self, arms):
        t = len(self.y)
        sent = t - t % 25
        known = [s for s in range(t) if sent - 50 <= s < sent or (s >= sent and s % 20 == t % 20)]
        X = self.X[known]
        solved = np.linalg.solve(np.eye(X.shape[1]) + X.T @ X, arms.T)
        return self.y[known] @ X @ solved + 0.7 * np.sqrt((arms * solved.T).sum(axis=1))

    def learn(self, x, reward):
        self.X, self.y = np.vstack([self.X, x]), np.append(self.y, reward)


@pytest.mark.parametrize(
    "env",
    [
        bl.Linear(4),
        bl.Linear(25),
        bl.Linear(4, n_arms=20, fixed_arms=True),
        bl.Linear(12, n_arms=5, fixed_arms=True),
        bl.Table((np.tile(X[:, :2], (3, 1)), np.tile(X[:, :3].argmax(axis=1), 3))),
    ],
    ids=["fresh", "skipping", "fixed", "span", "table"],
)
def test_they_work_in_compiled_code_on_every_fast_path(env):
    with strictly():
        found = played(Federated(), env, seeds=1, horizon=160)
    assert found == played(FederatedByHand(), env, seeds=1, horizon=160)
