"""A bookmark saves what `choose` may write, once, and not what a fit only reads."""

import numpy as np
import pytest

import banditlab as bl
from banditlab._compiler.bookmark import bookmark
from banditlab._compiler.instances import arrays_of
from banditlab._core.problem import Layout, laid_out

pytestmark = pytest.mark.usefixtures("compiled_or_fail")


def started(agent, layout, dim):
    """A policy, and three arms of that layout, or its own."""
    rng = np.random.default_rng(0)
    arms = rng.normal(size=(dim + 3 if layout == "fixed" else 3, dim))
    if layout in ("blocks", "bordered"):
        arms[:, : dim // 3 * 3] *= np.kron(np.eye(3), np.ones(dim // 3))
    told = {
        "blocks": Layout(arms, in_blocks=True),
        "bordered": Layout(bordered=(3, dim % 3)),
        "dense": Layout(),
    }.get(layout, Layout(arms))
    problem = bl.Problem(dim, noise_std=0.5, theta_norm=1, arm_norm=20)
    return agent.start(laid_out(problem, told)), arms


def contents(policy):
    return [(name, array.tobytes()) for name, array in arrays_of(policy)]


def assert_is_taken_back(policy, arms):
    undo = bookmark(policy, "choose", generators=True, scratch=None)
    for turn in range(6):
        policy.learn(arms[turn % 3], turn % 2)
        before = contents(policy)
        undo.mark()
        policy.choose(arms)
        undo.restore()
        undo.release()
        assert contents(policy) == before


def saved_bytes(policy):
    undo = bookmark(policy, "choose", generators=True, scratch=None)
    undo.mark()
    undo.release()
    return len(undo.saved)


LAYOUTS = [("blocks", 66), ("bordered", 68), ("dense", 5), ("dense", 30), ("fixed", 5), ("span", 9)]


@pytest.mark.parametrize(("layout", "dim"), LAYOUTS)
@pytest.mark.parametrize(
    "agent",
    [
        "Guarded(Thompson)",
        "IDS",
        "OFULf",
        "LinUCB(BayesianRidge)",
        "LinUCB(Logistic)",
        "LinUCB(Forward(reg=0))",
        "OFUL(Ridge(max_norm=0.01))",
        "OFUL(Ridge(discount=0.9))",
    ],
)
def test_every_byte_of_a_built_in_agent_comes_back(agent, layout, dim):
    assert_is_taken_back(*started(bl.parse(agent), layout, dim))


@bl.compiled
class Learning(bl.Agent):
    def start(self, problem, seed=0):
        self.model = bl.Ridge().start(problem, seed)
        return self

    def choose(self, arms, mask):
        self.meddle(arms[0])
        return self.pick(self.model.width(arms), mask)

    def meddle(self, x):
        self.model.learn(x, 1.0)

    def learn(self, x, reward):
        self.model.learn(x, reward)


@bl.compiled
class Resetting(Learning):
    def meddle(self, x):
        self.model.reset()


@bl.compiled
class Prying(Learning):
    def meddle(self, x):
        self.model._fit.factors[0, 1, 0] += 1.0


@pytest.mark.parametrize("agent", [Learning, Resetting, Prying])
def test_a_factor_that_a_users_choose_writes_comes_back(agent):
    assert_is_taken_back(*started(agent(), "blocks", 66))


@pytest.mark.parametrize(("layout", "shared"), [("blocks", 0), ("bordered", 2), ("dense", 0)])
@pytest.mark.parametrize("agent", ["LinUCB", "Guarded(Thompson)"])
def test_what_is_saved_grows_no_faster_than_the_columns(agent, layout, shared):
    few, many = (started(bl.parse(agent), layout, dim + shared)[0] for dim in (96, 960))
    assert saved_bytes(many) <= 10 * saved_bytes(few)


@bl.compiled
class Holder(bl.Agent):
    def __init__(self, times):
        self.times = times

    def start(self, problem, seed=0):
        self.models = [bl.Ridge().start(problem, seed)] * self.times
        return self

    def scores(self, arms):
        return self.models[0].width(arms)

    def learn(self, x, reward):
        self.models[0].learn(x, reward)


def test_a_model_that_is_held_several_times_is_saved_once():
    once, thrice = (started(Holder(times), "dense", 5)[0] for times in (1, 3))
    assert saved_bytes(once) == saved_bytes(thrice)
