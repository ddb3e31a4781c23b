"""A model that was told of a layout carries on by itself when it is taught something outside."""

import contextlib
import pickle
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import step_through
from scipy.optimize import brentq

import banditlab as bl
from banditlab._compiler.bookmark import bookmark
from banditlab._core.problem import Layout, laid_out

DIM, REG = 36, 0.5  # the span grows past two whole lanes
PROBLEM = bl.Problem(DIM, noise_std=0.3, theta_norm=1)
RNG = np.random.default_rng(0)
STRAYS, ASKED = RNG.normal(size=(50, DIM)), RNG.normal(size=(5, DIM))
LAYOUTS = {
    "span": Layout(RNG.normal(size=(3, DIM))),
    "blocks": Layout(np.kron(np.eye(4), RNG.normal(size=DIM // 4)), in_blocks=True),
    "bordered": Layout(bordered=(4, 4)),
}
BORDERED = np.hstack([np.kron(np.eye(4), RNG.normal(size=8)), RNG.normal(size=(4, 4))])
ORACLES = {
    "span": bl.Ridge(REG),
    "span discount": bl.Ridge(REG, discount=0.9),
    "span max_norm": bl.Ridge(REG, max_norm=0.2),
    "blocks": bl.Ridge(REG),
    "bordered": bl.Ridge(REG),
}


pytestmark = pytest.mark.usefixtures("compiled_or_fail")


@pytest.fixture(autouse=True)
def _bordered_at_any_size(monkeypatch):
    monkeypatch.setattr("banditlab.oracles._fits._WORTH_BORDERING", 0)


class Lesson:
    """Teaches a model, and keeps the examples for dense least squares."""

    def __init__(self, case):
        self.oracle, layout = ORACLES[case], LAYOUTS[case.split()[0]]
        self.model, self.arms = self.oracle.start(laid_out(PROBLEM, layout)), layout.arms
        self.arms = BORDERED if layout.bordered else self.arms
        self.seen, self.rng = [], np.random.default_rng(1)

    def teach(self, rows):
        for x in rows:
            self.seen.append((x, self.rng.normal()))
            self.model.learn(*self.seen[-1])
        return self

    def check(self, model=None):
        model = model or self.model
        x = np.reshape([x for x, _ in self.seen], (-1, DIM))
        weights = self.oracle.discount ** np.arange(len(x))[::-1]
        gram = REG * np.eye(DIM) + (weights * x.T) @ x
        b = (weights * x.T) @ np.array([y for _, y in self.seen])

        def shrunk(shift):
            return np.linalg.solve(gram + shift * np.eye(DIM), b)

        theta, ball = shrunk(0), self.oracle.max_norm or np.inf
        if np.linalg.norm(theta) > ball:
            theta = shrunk(brentq(lambda shift: np.linalg.norm(shrunk(shift)) - ball, 0, 1e6))
        assert model.coef == pytest.approx(theta, abs=1e-9)
        assert model.gram == pytest.approx(gram, abs=1e-8)
        assert model.log_det == pytest.approx(np.linalg.slogdet(gram / REG)[1], abs=1e-8)
        for arms in (self.arms, self.arms.copy(), ASKED):
            solved = np.linalg.solve(gram, arms.T).T
            widths = np.sqrt((arms * solved).sum(axis=1))
            assert model.predict(arms) == pytest.approx(arms @ theta, abs=1e-9)
            assert model.width(arms) == pytest.approx(widths)
            assert model.solve(arms) == pytest.approx(solved, abs=1e-9)
            assert model.upper(arms, 2.0) == pytest.approx(arms @ theta + 2 * widths)
        normals = bl.Ridge(1).start(PROBLEM).sample(np.random.default_rng(2))  # σz, as G = I
        draw = theta + np.linalg.solve(np.linalg.cholesky(gram).T, normals)
        assert model.sample(np.random.default_rng(2)) == pytest.approx(draw, abs=1e-9)


@pytest.mark.parametrize("case", ORACLES)
def test_it_is_dense_least_squares_before_and_after(case):
    lesson = Lesson(case)
    lesson.check()
    lesson.teach(lesson.arms).teach(lesson.arms.copy()).check()
    for rows in np.split(STRAYS, [1, 2, 13, 14, 30]):
        lesson.teach(rows).teach(lesson.arms).check()
    lesson.model.reset()
    lesson.seen.clear()
    lesson.teach(lesson.arms).teach(STRAYS[:2]).check()


@pytest.mark.parametrize("case", ORACLES)
@pytest.mark.parametrize("strays", [0, 2])
@pytest.mark.parametrize("duplicate", [lambda m: m.copy(), lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_widens_by_itself(case, strays, duplicate):
    lesson = Lesson(case)
    original = lesson.teach(lesson.arms).teach(STRAYS[:strays]).model
    seen, lesson.model = list(lesson.seen), duplicate(original)
    lesson.teach(STRAYS[5:8]).teach(lesson.arms).check()
    lesson.seen = seen
    lesson.check(original)


@pytest.mark.parametrize("case", ["span", "span max_norm", "blocks", "bordered"])
def test_forgetting_and_merging(case):
    lesson, other = Lesson(case), Lesson(case)
    lesson.teach(lesson.arms)
    other.teach(other.arms).teach(STRAYS[:4]).model.forget(*other.seen.pop(-2))
    other.check()
    lesson.model.merge(other.model)
    lesson.seen += other.seen
    lesson.check()
    assert lesson.model.n_examples == len(lesson.seen)


@pytest.mark.parametrize("distance", [1e-14, 1e-11, 1e-8])
def test_an_x_that_is_barely_outside_the_span(distance):
    lesson = Lesson("span")
    lesson.teach(lesson.arms + distance * STRAYS[:3]).teach(STRAYS[:5]).check()


@pytest.mark.parametrize("case", ORACLES)
def test_sampling_changes_nothing(case):
    quiet, sampled = Lesson(case), Lesson(case)
    for _ in range(5):
        sampled.teach(sampled.arms).model.sample(np.random.default_rng(0))
        quiet.teach(quiet.arms)
        assert list(sampled.model.upper(quiet.arms, 1.0)) == list(quiet.model.upper(quiet.arms, 1))


def test_a_wide_table_holds_no_square_factor_and_says_if_one_cannot_fit():
    arms = np.kron(np.eye(20), np.ones(100))
    problem = laid_out(bl.Problem(2000), Layout(arms, in_blocks=True))
    tracemalloc.start()
    bl.Ridge().start(problem)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000**2 / 10
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("banditlab._core.memory.available", lambda: 8 * 2000**2)
        model = bl.Ridge().start(problem)
    with pytest.raises(ValueError, match="does not fit in memory"):
        model.learn(np.ones(2000), 1.0)
    model.learn(arms[0], 101.0)
    assert model.predict(arms[0]) == pytest.approx(100)


@bl.compiled
@dataclass
class Daydreamer(bl.Agent):
    """Its choice teaches the model."""

    oracle: object = bl.Ridge(1)

    def start(self, problem, seed=0):
        self.model = self.oracle.start(problem, seed)
        return self

    def choose(self, arms, mask):
        self.model.learn(arms[0], 1.0)
        return 0

    def learn(self, x, reward):
        self.model.learn(x, reward)


@pytest.mark.parametrize("case", ORACLES)
def test_replay_takes_a_widening_back_in_place(case):
    lesson = Lesson(case)
    policy = Daydreamer(lesson.oracle).start(laid_out(PROBLEM, LAYOUTS[case.split()[0]]))
    lesson.model = policy.model
    undo = bookmark(policy, "choose", generators=True, scratch=lesson.arms)
    for rows in (lesson.arms, STRAYS[:1], STRAYS[1:20]):
        lesson.teach(rows)
        undo.mark()
        for _ in range(2):
            policy.choose(ASKED)
            undo.restore()
        lesson.check()
    undo.release()


class Shifted(bl.Agent):
    def start(self, problem, seed=0):
        self.model, self.rng = bl.Ridge(1).start(problem), np.random.default_rng(seed)
        return self

    def scores(self, arms):
        return self.model.predict(arms + 0.01) + self.model.width(arms + 0.01)

    def learn(self, x, reward):
        self.model.learn(x + 0.01, reward)


class Defensive(Shifted):
    def learn(self, x, reward):
        with contextlib.suppress(Exception):
            self.model.learn(x + 0.01, reward)


class Sampling(Shifted):
    def scores(self, arms):
        return arms @ self.model.sample(self.rng)

    def learn(self, x, reward):
        self.model.learn(x, reward)


class Dense(bl.Agent):
    def start(self, problem, seed=0):
        self.gram, self.b = np.eye(problem.dim), np.zeros(problem.dim)
        return self

    def scores(self, arms):
        solved = np.linalg.solve(self.gram, arms.T + 0.01)
        return self.b @ solved + np.sqrt(((arms + 0.01) * solved.T).sum(axis=1))

    def learn(self, x, reward):
        self.gram, self.b = self.gram + np.outer(x + 0.01, x + 0.01), self.b + reward * (x + 0.01)


FEW_ARMS = bl.Linear(9, n_arms=4, fixed_arms=True, noise_std=0.3, horizon=200)
TABLE = bl.Table((STRAYS.reshape(-1, 3), STRAYS.reshape(-1, 3).argmax(axis=1)))


@pytest.mark.parametrize("env", [FEW_ARMS, TABLE], ids=["span", "table"])
def test_an_agent_that_swallows_errors_learns_all_the_same(env):
    for agent in (Shifted(), Defensive()):
        played = bl.compare(env, agent, seeds=1, trace=True).trace["arm"]
        assert list(played) == step_through(env, Dense(), 0)[0]


@pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")
@pytest.mark.parametrize("env", [FEW_ARMS, TABLE], ids=["span", "table"])
def test_a_compiled_agent_widens_while_a_log_is_replayed(env):
    log = bl.Log.simulate(env, bl.Uniform(), horizon=600)
    agents = bl.compiled(type("Compiled", (Shifted,), {}))(), Dense()
    played, expected = (bl.compare(log, agent, seeds=1, trace=True).trace for agent in agents)
    assert list(played["arm"]) == list(expected["arm"])


def test_an_agent_that_samples_in_the_span_plays_as_by_hand():
    played = bl.compare(FEW_ARMS, Sampling(), seeds=1, trace=True).trace["arm"]
    assert list(played) == step_through(FEW_ARMS, Sampling(), 0)[0]
