"""A user's own classes, with `@bl.compiled` and without."""

import copy
import pickle
import weakref
from dataclasses import dataclass, field

import numpy as np
import pytest
from helpers import step_through, taught
from mine import SGD, Boltzmann, MyOFUL, plain

import banditlab as bl
from banditlab._compiler import units
from banditlab._compiler.instances import slots_of

ENV = bl.Linear(4, horizon=120, availability=0.7)
TABLE = bl.Table((np.arange(90).reshape(30, 3) % 7, np.arange(30) % 3))
ARMS = np.random.default_rng(0).normal(size=(5, 4))


def played(agent, env=ENV, **rules):
    return list(bl.compare(env, agent, seeds=2, trace=True, **rules).trace["arm"])


def is_compiled(learner):
    return slots_of(learner) is not None


@pytest.mark.parametrize("rules", [{}, {"delay": 3, "batch": 4}], ids=["at once", "late"])
@pytest.mark.parametrize(
    "env",
    [
        ENV,
        TABLE,
        bl.Linear(3, fixed_arms=True, horizon=99),
        bl.Linear(20, fixed_arms=True, horizon=99),
    ],
    ids=["masks", "table", "fixed", "span"],
)
def test_a_users_oful_plays_the_built_in_ones_arms(env, rules):
    expected = played(bl.OFUL(radius="tight"), env, **rules)
    assert played(MyOFUL(), env, **rules) == played(plain(MyOFUL)(), env, **rules) == expected


def test_the_decorator_alone_decides_what_is_compiled():
    class Renamed(MyOFUL):
        delta = 0.1

    class Changed(MyOFUL):
        def scores(self, arms):
            return sorted(arms[:, 0])

    kinds = [
        MyOFUL(),
        plain(MyOFUL)(),
        Renamed(),
        Changed(),
        bl.Greedy(SGD()),
        bl.Greedy(plain(SGD)()),
    ]
    found = [is_compiled(agent.start(ENV.problem)) for agent in kinds]
    assert found == [True, False, True, False, True, False]
    assert Changed().start(ENV.problem).choose(ARMS) == 4


@pytest.mark.parametrize(
    "around",
    [bl.Greedy, bl.LinUCB, bl.OFUL, bl.Thompson, lambda o: bl.Thompson(o, scale=2), Boltzmann],
)
def test_an_oracle_plays_alike_compiled_and_plain(around):
    assert played(around(SGD())) == played(around(plain(SGD)()))


def test_a_run_equals_stepping_by_hand():
    by_hand = [arm for seed in (0, 1) for arm in step_through(ENV, Boltzmann(), seed)[0]]
    assert played(Boltzmann()) == played(plain(Boltzmann)()) == by_hand


def test_they_pass_the_checks():
    bl.check_oracle(SGD())
    for agent in (MyOFUL(), plain(MyOFUL)(), Boltzmann(SGD())):
        assert bl.check_agent(agent) is None


def test_the_learner_of_a_two_class_plug_in_takes_the_decorator():
    class Counter:
        def __init__(self, count):
            self.plays = np.zeros(count)

        def choose(self, arms, mask=None):
            return self.plays.argmin()

        def learn(self, x, reward, arm=None):
            self.plays[arm] += 1 + arm

    class Recipe:
        def start(self, problem, seed=0):
            self.started = Counter(problem.n_arms)
            return self.started

    env, recipe = bl.Linear(2, horizon=40), Recipe()
    expected = played(recipe, env)
    bl.compiled(Counter)
    assert played(recipe, env) == expected
    assert is_compiled(recipe.started)


def test_a_new_pairing_compiles_nothing(monkeypatch):
    played([Boltzmann(), Boltzmann(SGD()), bl.Greedy(), bl.Greedy(bl.Forward())])
    monkeypatch.setattr(units, "_compile", lambda routine, *_: pytest.fail(str(routine.function)))
    assert played(Boltzmann(bl.Forward(3), heat=1)) != played(bl.Greedy(SGD(rate=1)))


def test_start_leaves_the_recipe_alone():
    @dataclass
    class Hoarder(bl.Agent):
        oracle: object
        seen: list = field(default_factory=list)

        def start(self, problem, seed=0):
            self.model = self.oracle.start(problem, seed)
            return self

        def scores(self, arms):
            return self.model.predict(arms)

        def learn(self, x, reward):
            self.seen.append(reward)
            self.model.learn(x, reward)

    agent = Hoarder(plain(SGD)())
    first, second = taught(agent, ENV.problem, ARMS, np.ones(5)), agent.start(ENV.problem)
    assert (len(first.seen), second.seen, agent.seen) == (5, [], [])
    assert (first.model.steps, second.model.steps) == (5, 0)
    assert (vars(agent).keys(), vars(agent.oracle).keys()) == ({"oracle", "seen"}, {"rate"})


def test_python_reads_and_writes_the_state_of_a_compiled_object():
    policy = taught(bl.Greedy(SGD(rate=1)), bl.Problem(2), [[1, 0]], [3])
    model = policy.model
    assert (isinstance(model, SGD), list(model.coef), model.steps) == (True, [3, 0], 1)
    model.rate = 0.5
    policy.learn([0, 1], 4)
    assert list(model.coef) == [3, 2]
    model.coef = np.array([-1.0, 7])
    assert list(policy.scores(np.eye(2))) == [-1, 7]
    for twin in (copy.deepcopy(policy), pickle.loads(pickle.dumps(policy))):
        twin.learn([1, 0], 1)
        assert (list(twin.model.coef), twin.model.steps) == ([0, 7], 3)
    assert (list(model.coef), model.steps) == ([-1, 7], 2)


def test_an_array_lives_as_long_as_a_field_or_a_variable_holds_it():
    @bl.compiled
    class Juggler:
        def start(self, problem, seed=0):
            self.latest, self.earlier, self.change = np.zeros(50), np.ones(50), 0.0
            return self

        def predict(self, x):
            return self.change

        def keep(self, values):
            self.earlier = self.latest
            self.latest = values

        def learn(self, x, y):
            fresh, oldest = np.full(50, y), self.earlier
            self.keep(fresh)
            self.change = np.full(50, y).sum() - oldest.sum()

    model = Juggler().start(bl.Problem(1))
    first = weakref.ref(model.latest)
    changes = [model.learn([0], y) or model.predict([0]) for y in (3, 5, 11, 20)]
    assert changes == [100, 250, 400, 750]
    assert (model.latest[0], model.earlier[0], first()) == (20, 11, None)


def test_a_compiled_agent_may_hold_other_agents_text_functions_and_a_generator():
    @bl.compiled
    @dataclass
    class Committee(bl.Agent):
        members: tuple
        weigh: object
        mode: str = "draw"

        def start(self, problem, seed=0):
            self.policies = [member.start(problem, seed) for member in self.members]
            self.rng, self._first_log_det = bl.make_rng(seed, "mine"), 0.0
            return self

        def choose(self, arms, mask):
            votes = np.zeros(len(arms))
            for policy in self.policies:
                votes[policy.choose(arms, mask)] += self.weigh(self.rng.random())
            return self.pick(votes if self.mode == "draw" else -votes, mask)

        def learn(self, x, reward):
            for policy in self.policies:
                policy.learn(x, reward)
            self._first_log_det = self.policies[0].model.log_det

    given = (bl.LinUCB(bl.Ridge(1)), MyOFUL()), lambda unit: 1 + unit
    assert played(Committee(*given)) == played(plain(Committee)(*given))
    policy = taught(Committee(*given), ENV.problem, [[2, 0, 0, 0]], [1])
    assert (is_compiled(policy), policy._first_log_det) == (True, pytest.approx(np.log(5)))


def test_a_subclass_of_a_built_in_agent_is_played_by_its_own_rule():
    @bl.compiled
    class Pessimist(bl.OFUL):
        def scores(self, arms):
            return -bl.OFUL.scores(self, arms)

    policy = taught(Pessimist(), ENV.problem, ARMS, ARMS[:, 0])
    assert (
        policy.choose(ARMS)
        == taught(bl.OFUL(), ENV.problem, ARMS, ARMS[:, 0]).scores(ARMS).argmin()
    )
    assert "bound" not in bl.compare(ENV, Pessimist(), seeds=1).curves


def test_a_users_agent_is_audited_and_states_its_own_bound():
    @bl.compiled
    class Proven(MyOFUL):
        promised_coverage = 0.95

        def interval(self, arms):
            centres = self.model.predict(arms)
            return centres, self.scores(arms) - centres

        def bound(self, rounds, problem):
            return "Theorem 1", problem.dim * np.sqrt(rounds)

    results = bl.compare(ENV, [Proven(), bl.OFUL(radius="tight")], seeds=1, audit=True)
    assert results.runs["width_used"][0] == pytest.approx(results.runs["width_used"][1])
    assert results.curves.query("round == 120")["bound"].iloc[0] == 4 * np.sqrt(120)
    assert "bound" not in bl.compare(ENV, Proven(), seeds=1, delay=1).curves


def test_a_changed_global_or_class_constant_changes_the_next_run():
    source = """
import banditlab as bl
ARM = 1
def favourite(): return ARM
@bl.compiled
class Stubborn(bl.Agent):
    shift = 0
    def choose(self, arms, mask): return favourite() + self.shift
    def learn(self, x, reward): pass
"""
    exec(source, cell := {"__name__": "__main__"})
    chosen = []
    for change in ("", "ARM = 2", "Stubborn.shift = 1", "def favourite(): return -1"):
        exec(change, cell)
        chosen += set(played(cell["Stubborn"](), bl.Linear(2, horizon=3)))
    assert chosen == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("chances", "message"), [([0.5, 0.4], "add up to 1"), ([2, -1], "negative"), ([1], "each arm")]
)
def test_probabilities_that_are_none_are_refused(chances, message):
    class Sloppy(bl.Agent):
        def probabilities(self, arms, mask):
            return chances

    with pytest.raises(ValueError, match=message):
        Sloppy().start(bl.Problem(1)).choose([[1], [2]])


def test_an_agent_with_no_rule_or_a_start_that_returns_nothing_is_told_so():
    class Empty(bl.Agent):
        def learn(self, x, reward):
            pass

    class Forgetful(MyOFUL):
        def start(self, problem, seed=0):
            self.model = None

    with pytest.raises(ValueError, match="scores, probabilities or choose"):
        played(Empty())
    with pytest.raises(ValueError, match="return self"):
        played(Forgetful())


def test_a_loaded_file_is_swept_and_sent_to_workers(cli, root):
    run = ("run", "--load", root / "tests" / "mine.py", "--env", "Linear(4)", "--horizon", 50)
    run += ("--agent", "MyOFUL(delta=sweep(0.1, 0.5))", "--agent", "Boltzmann(SGD)", "--seeds", 2)
    assert (
        cli(*run, "--out", "here").returncode
        == cli(*run, "--out", "there", "--jobs", 2).returncode
        == 0
    )
    assert len(bl.load("here").runs) == 6
    assert bl.load("here").runs.equals(bl.load("there").runs)
