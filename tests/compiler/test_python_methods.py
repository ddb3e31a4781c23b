"""`@bl.python`. The same class without `@bl.compiled` gives each expected value."""

import gc
import pickle
from dataclasses import dataclass

import cloudpickle
import numpy as np
import pytest
import sklearn.linear_model
from sketch import define, played

import banditlab as bl
from banditlab._compiler import units
from banditlab._compiler.fallback import strictly

ENV = bl.Linear(4, horizon=150, availability=0.8)


@dataclass
class Refitting(bl.Agent):
    oracle: object = bl.Ridge()

    def start(self, problem, seed=0):
        self.problem, self.history, self.latest = problem, {"refits": []}, None
        self.X, self.y, self.n = np.empty((2, problem.dim)), np.empty(2), 0
        self.coef, self.scale = np.zeros(problem.dim), 1.0
        self.model = self.oracle.start(problem, seed)
        return self

    def scores(self, arms):
        return arms @ self.coef + self.scale * self.model.width(arms)

    def learn(self, x, reward):
        self.X[self.n], self.y[self.n] = x, reward
        self.n += 1
        if self.n == len(self.y):
            self.refit(x, penalty=0.01)
        self.model.learn(x, reward)

    @bl.python
    def refit(self, x, *, penalty=1.0, shrink=2):
        self.latest = sklearn.linear_model.Lasso(penalty).fit(self.X, self.y)
        self.coef, self.scale = self.latest.coef_, 1 if self.n < 9 else self.scale / shrink
        self.history["refits"].append((self.n, x, self.scores(np.eye(len(x)))))
        self.X, self.y = np.vstack([self.X, self.X]).T.copy().T, np.tile(self.y, 2)
        self.model = (bl.Forward() if self.n == 16 else self.oracle).start(self.problem)


@bl.compiled
class QuickRefitting(Refitting):
    pass


@pytest.mark.parametrize("rules", [{}, {"delay": 3, "batch": 4}], ids=["at once", "late"])
def test_it_plays_as_it_does_plain(rules):
    def history(policy, env):
        return sum(n + x.sum() + scores.sum() for n, x, scores in policy.history["refits"])

    with strictly():
        results = bl.compare(
            ENV, [Refitting(), QuickRefitting()], seeds=2, trace=True, metrics=history, **rules
        )
    plain, compiled = np.split(results.trace["arm"].to_numpy(), 2)
    assert list(compiled) == list(plain)
    assert list(results.runs["history"][2:]) == pytest.approx(list(results.runs["history"][:2]))


def test_it_passes_the_checks_and_replays_a_log():
    assert bl.check_agent(QuickRefitting()) is None
    log = bl.Log.simulate(bl.Linear(4, n_arms=2, horizon=400), bl.Uniform())
    with strictly():
        found = played(QuickRefitting(), log, seeds=1, horizon=40)
    assert found == played(Refitting(), log, seeds=1, horizon=40)


HOLDER = """
    LIMIT = 1
    @bl.compiled
    class Holder:
        def start(self, problem, seed=0):
            self.values, self.count, self.total = np.full(5000, 2.0), 0, 0.0
            self.models = [bl.Ridge().start(problem)]
            return self
        def predict(self, x): return self.total + len(self.models)
        def learn(self, x, y):
            earlier, first = self.values, self.models[0]
            self.step()
            self.count += LIMIT
            self.total = earlier.sum() + self.values[0] + first.predict(x)
        @bl.python
        def step(self):
            global LIMIT
            {}
"""


def holder(step):
    return define(HOLDER.format(step))["Holder"]().start(bl.Problem(1))


def test_the_caller_keeps_what_the_method_replaces():
    model = holder(
        "self.values = np.ones(1); self.models[0] = bl.Ridge().start(bl.Problem(1)); "
        "self.models += [self.models[0]]; self.junk = [np.full(5000, 9.0) for _ in range(9)]"
    )
    model.models[0].learn([1], 6)
    with strictly():
        model.learn([1], 0)
        gc.collect()
        assert model.predict([1]) == 10_000 + 1 + 3 + 2
    assert pickle.loads(cloudpickle.dumps(model)).predict([1]) == model.predict([1])


@pytest.mark.parametrize(
    ("step", "error", "cause"),
    [
        ("self.count = 0.5", ValueError, r"Holder\.count began as int64.*start it with that type"),
        ("self.values = None", ValueError, r"Holder\.values began as array"),
        ("self.values = np.eye(2)", ValueError, r"Holder\.values began as array"),
        ("self.models.clear()", ValueError, r"Holder\.models began as compiled objects"),
        ("self.grid = np.eye(2); self.values = self.grid[:, 0]", ValueError, r"view.*copy"),
        ("del self.values", AttributeError, "cannot be deleted"),
        ("LIMIT = 2", ValueError, "changed LIMIT.*keep it in an attribute"),
        ("return 1", ValueError, "cannot return a value"),
        ("{}['key']", KeyError, "key"),
    ],
)
def test_what_the_waiting_code_cannot_follow_is_an_error(step, error, cause):
    with pytest.raises(error, match=cause), strictly():
        holder(step).learn([1], 0)


def test_an_edit_to_it_compiles_nothing(monkeypatch):
    holder("self.total = 1.0").learn([1], 0)
    monkeypatch.setattr(units, "_compile", lambda routine, *_: pytest.fail(str(routine.function)))
    model = holder("self.count = 5")
    model.learn([1], 0)
    assert model.count == 6


def test_its_error_names_its_line_and_can_be_caught():
    source = """
        @bl.compiled
        class Fragile(bl.Agent):
            def choose(self, arms, mask):
                try: self.fail()
                except Exception: return 2
                return 0
            def learn(self, x, reward): {}
            @bl.python
            def fail(self): raise KeyError("lost")
    """
    env = bl.Linear(horizon=3)
    with strictly():
        assert set(played(define(source.format("pass"))["Fragile"](), env)) == {2}
        with pytest.raises(bl.RunError, match=r"KeyError: 'lost' \(sketch\.py, line 10\)"):
            played(define(source.format("self.fail()"))["Fragile"](), env)
