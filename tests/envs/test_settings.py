"""A user's own settings, and the agents that hear their signals."""

import pickle
from dataclasses import dataclass

import gymnasium
import numpy as np
import pytest
from helpers import observe

import banditlab as bl

BASE = bl.Linear(dim=3, n_arms=8, horizon=60, availability=0.9)
FEATURES = np.random.default_rng(0).normal(size=(60, 2))
TABLE = bl.Table((FEATURES, (FEATURES[:, 0] > 0) + 2 * (FEATURES[:, 1] > 0)))


pytestmark = pytest.mark.usefixtures("compiled_or_fail")


@dataclass
class Safe(bl.Setting):
    env: object = BASE
    limit: float = 2.0
    reveals = ("cost",)

    def start(self, problem, seed=0):
        self.rng = bl.make_rng(seed, "setting")
        self.prices, self.cost = self.rng.standard_normal(problem.dim), 0.0
        return self

    def benchmark(self, arms, means, mask):
        return means[mask & (arms @ self.prices <= self.limit)].max()

    def reward(self, arms, action, mean, noise):
        self.cost = arms[action] @ self.prices + 0.1 * self.rng.standard_normal()
        return mean + noise


@dataclass
class Clock(bl.Setting):
    """Shows the round in three ways, and reveals it doubled."""

    env: object = BASE
    last: int = 10**6
    shows = ("now", "is_even", "pair")
    reveals = ("twice",)

    def start(self, problem, seed=0):
        self.now, self.is_even, self.pair, self.twice = 0, True, np.zeros((1, 2)), 0.0
        return self

    def offer(self, t):
        self.now, self.is_even, self.pair[0, 1] = t, t % 2 == 0, t / 4

    def reward(self, t, paid):
        self.twice, self.done = 2.0 * t, t == self.last
        return paid


class Listener(bl.Agent):
    """Plays arm `now` % K if it can, and keeps all that it hears."""

    def start(self, problem, seed=0):
        self.heard, self.count = np.zeros((200, 3)), 0
        return self

    def scores(self, arms, now, is_even, pair):
        if is_even != (now % 2 == 0) or pair[0, 1] != now / 4:
            raise ValueError("the signals disagree")
        scores = np.zeros(len(arms))
        scores[now % len(arms)] = 1.0
        return scores

    def learn(self, x, reward, twice, arm, now, absent=7.0):
        self.heard[self.count, 0], self.heard[self.count, 1] = now, twice
        self.heard[self.count, 2], self.count = absent, self.count + 1


def in_machine_code(cls):
    return bl.compiled(type(cls.__name__, (cls,), {"__module__": __name__}))


FastSafe, FastClock, FastListener = map(in_machine_code, (Safe, Clock, Listener))


def figures(env, agents, **options):
    runs = bl.compare(env, agents, **{"seeds": 2} | options).runs
    return runs.drop(columns=["env", "agent"]).astype(float).to_numpy()


def final(env, agent, look, **options):
    """What `look(policy, env)` gives after the last round."""
    seen = []
    bl.compare(
        env, agent, seeds=1, metrics={"m": lambda *both: seen.append(look(*both))}, **options
    )
    return seen[-1]


@pytest.mark.parametrize("cls", [Safe, FastSafe])
def test_safe_against_its_definition(cls):
    rng, regret, cost = bl.make_rng(0, "setting"), 0.0, 0.0
    prices, (arms, infos) = rng.standard_normal(3), observe(bl.Linear(3, n_arms=30), 0, 60)
    for shown, info in zip(arms, infos, strict=True):
        regret += info["means"][shown @ prices <= 0.1].max() - info["means"][0]
        cost += shown[0] @ prices + 0.1 * rng.standard_normal()
    setting = cls(bl.Linear(3, n_arms=30), limit=0.1)
    results = bl.compare(setting, bl.FixedArm(0), seeds=1, horizon=60)
    assert list(results.runs.loc[0, ["pseudo_regret", "cost"]]) == pytest.approx([regret, cost])
    assert results.runs.loc[0, "env"] == "Safe(Linear(dim=3, n_arms=30, horizon=60), limit=0.1)"
    bl.check_env(setting)


@pytest.mark.parametrize("env", [BASE, TABLE, bl.Ball(3, horizon=60), bl.Drifting(3, switches=20)])
def test_a_setting_that_writes_nothing_changes_nothing(env):
    options = {"metrics": ["error", "switches", "simple_regret"], "horizon": 60}
    plain = bl.compare(env, [bl.OFUL(), bl.Uniform()], seeds=2, **options).runs
    wrapped = figures(bl.Setting(bl.Setting(env)), [bl.OFUL(), bl.Uniform()], **options)
    expected = plain.drop(columns=["env", "agent", "best_arm_reward"], errors="ignore")
    assert wrapped == pytest.approx(expected.to_numpy(float), nan_ok=True)


@pytest.mark.parametrize("timing", [{}, {"delay": 3, "batch": 4}], ids=["at once", "late"])
@pytest.mark.parametrize("agent", [Listener(), FastListener()], ids=["plain", "compiled"])
@pytest.mark.parametrize(
    "setting", [Clock(), FastClock(), gymnasium.Wrapper(Clock())], ids=range(3)
)
def test_signals_reach_any_method_and_wait_with_late_rewards(setting, agent, timing):
    learnt = 57 if timing else 60
    heard = final(setting, agent, lambda policy, env: policy.heard[: policy.count], **timing)
    assert heard.tolist() == [[t, 2 * t, 7] for t in range(learnt)]
    run = bl.compare(setting, agent, seeds=1, trace=True, **timing)
    assert (run.trace["arm"] == np.arange(60) % 8).mean() > 0.7
    assert run.runs.loc[0, "twice"] == 59 * 60


def test_signals_reach_an_agent_inside_another_and_one_in_two_classes():
    class Learner:
        def __init__(self):
            self.total = 0.0

        def choose(self, arms, now, mask=None):
            return now % len(arms)

        def learn(self, x, reward, twice):
            self.total += twice

    @dataclass
    class Recipe:
        kind: type

        def start(self, problem, seed=0):
            return self.kind()

    setting = FastClock(bl.Linear(3, horizon=60))
    assert final(setting, Recipe(Learner), lambda policy, env: policy.total) == 59 * 60
    assert (
        final(setting, bl.Guarded(FastListener()), lambda p, e: p.base_policy.heard[59, 1]) == 118
    )


@pytest.mark.parametrize("agent", [Listener(), FastListener()])
def test_a_loop_by_hand_gives_signals_by_name(agent):
    env = Clock(bl.Linear(3))
    policy, (arms, info) = agent.start(env.problem), env.reset(seed=0)
    for t in range(12):
        shown = {name: info[name] for name in env.shows}
        assert (
            policy.probabilities(arms, **shown).argmax() == policy.choose(arms, **shown) == t % 10
        )
        x, (arms, reward, _, _, info) = arms[t % 10], env.step(t % 10)
        policy.learn(x, reward, arm=t % 10, now=shown["now"], twice=info["twice"])
        assert env.now == info["now"] == t + 1
    assert policy.heard[11].tolist() == [11, 22, 7]
    with pytest.raises(TypeError, match="nw"):
        policy.choose(arms, nw=1)
    bl.check_agent(agent, env=env)


def test_a_policy_and_an_episode_survive_plain_pickling():
    env = bl.Users(Clock())
    arms, info = env.reset(seed=1)
    policy = Listener().start(env.problem)
    told = {name: info[name] for name in Clock.shows}
    policy.choose(arms, **told)
    twin, copied = pickle.loads(pickle.dumps((policy, env)))
    assert twin.choose(arms, **told) == policy.choose(arms, **told)
    assert copied.step(0)[1] == env.step(0)[1]


def test_any_environments_info_fills_parameters_and_gives_the_pseudo_regret():
    class Shop(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 1, (2, 2))
        action_space, reveals = gymnasium.spaces.Discrete(2), ("spent",)

        def reset(self, *, seed=None, options=None):
            self.t = 0
            return np.eye(2), {"segment": "new", "spent": 0}

        def step(self, action):
            self.t += 1
            info = {"segment": "old" * self.t, "spent": self.t / 2, "pseudo_regret": 0.25}
            return np.eye(2), 1.0, False, self.t == 4, info

    class Clerk(bl.Agent):
        def start(self, problem, seed=0):
            self.heard = []
            return self

        def choose(self, arms, mask, segment):
            return int(segment == "new")

        def learn(self, x, reward, arm, segment, spent):
            self.heard.append((arm, segment, spent))

    heard = final(Shop(), Clerk(), lambda policy, env: policy.heard, delay=2)
    assert heard == [(1, "new", 0.5), (0, "old", 1.0)]
    run = bl.compare(Shop(), Clerk(), seeds=1).runs.iloc[0]
    assert list(run[["pseudo_regret", "spent"]]) == [1, 5]


def test_a_parameter_that_nothing_supplies_is_refused_before_the_run():
    class Early(Listener):
        def scores(self, arms, twice): ...

    for env, agent, message in [
        (BASE, Listener(), "scores asks for now, which this environment neither shows nor"),
        (bl.Users(), Listener(), "scores asks for now"),
        (Clock(), Early(), "twice, which is revealed only after the choice"),
    ]:
        with pytest.raises(ValueError, match=f"cannot play.*{message}"):
            bl.compare(env, agent)


@pytest.mark.parametrize("setting", [Clock(last=9), FastClock(last=9)])
def test_done_ends_the_run(setting):
    assert bl.compare(setting, bl.Uniform(), seeds=1).runs.loc[0, "rounds"] == 10
    setting.reset(seed=0)
    assert [setting.step(0)[2] for _ in range(10)] == [False] * 9 + [True]
    with pytest.raises(gymnasium.error.ResetNeeded):
        setting.step(0)


@dataclass
class Seasons(bl.Setting):
    """Every method at once, each visible in the figures."""

    env: object = bl.Linear(arms=np.eye(3), theta=[0.1, 0.2, 0.4], noise_std=0, horizon=4)

    def start(self, problem, seed=0):
        self.lifts = np.arange(4.0)  # too short for a round after the last
        return self

    def means(self, t, arms, theta):
        return arms @ theta + self.lifts[t]

    def offer(self, arms, means):
        return np.hstack((arms, means.reshape(3, 1)))

    def benchmark(self, means):
        return means[1]

    def value(self, means, action):
        return 2 * means[action]

    def reward(self, x, mean, noise):
        return 10 * mean + noise + len(x)


@pytest.mark.parametrize("cls", [Seasons, in_machine_code(Seasons)])
def test_every_method_and_a_stack(cls):
    assert (cls().problem.dim, cls().observation_space.shape) == (4, (3, 4))
    arms, infos = observe(cls(), 0, 4)
    assert arms[:, 0, 3] == pytest.approx([0.1, 1.1, 2.1, 3.1])
    assert [info["reward"] for info in infos] == pytest.approx([4, 14, 24, 34])
    alone = figures(cls(), bl.FixedArm(0), seeds=1)[0, 2:]
    assert alone == pytest.approx([6.8 - 12.8, 6.8 - 76, 76])
    costly = figures(bl.Constrained(cls(), limit=9, prices=[1, 0, 0, 1]), bl.FixedArm(0), seeds=1)
    assert costly[0, 2:] == pytest.approx([7.6 - 12.8, 7.6 - 76, 76, 4 + 6.4, 0])


def test_settings_that_commute_give_the_same_figures_in_either_order():
    orders = [
        "Corrupted(Constrained(Users(Linear(3, horizon=80))), budget=20)",
        "Users(Constrained(Corrupted(Linear(3, horizon=80), budget=20)))",
    ]
    one, other = (figures(env, bl.LinUCB()) for env in orders)
    assert one == pytest.approx(other)
    slates = ["Slate(Corrupted(Users), picks=2)", "Users(Corrupted(Slate(picks=2)))"]
    assert figures(slates[0], bl.LinUCB()) == pytest.approx(figures(slates[1], bl.LinUCB()))


def test_no_setting_can_change_the_rounds_of_others():
    class Vandal(bl.Setting):
        def means(self, arms, means, theta, mask):
            arms[:], theta[:], mask[:] = 0, 0, True
            means += 1
            return means - 1

    agents = {"first": bl.LinUCB(), "second": bl.LinUCB()}
    assert figures(Vandal(BASE), agents) == pytest.approx(figures(BASE, agents))


def test_a_run_depends_on_no_other_though_a_setting_learns_in_its_argument():
    @dataclass
    class Tiring(bl.Setting):
        plays: np.ndarray
        env: object = BASE

        def means(self, means):
            return means - self.plays

        def reward(self, action, paid):
            self.plays[action] += 1
            return paid

    both = figures(Tiring(np.zeros(8)), {"first": bl.Uniform(), "second": bl.Uniform()})
    assert both[:2].tolist() == both[2:].tolist()


def test_a_metric_sees_the_started_settings_and_cannot_change_them():
    def meddle(policy, env):
        seen = env.now, env.user, env.env.now, env.theta @ env.theta, env.prices.copy()
        env.prices[:] = 0
        return seen

    setting = FastSafe(bl.Users(FastClock()))
    now, user, inner, square, prices = final(setting, bl.Uniform(), meddle)
    assert (now, inner, square) == (59, 59, pytest.approx(1))
    assert user == bl.compare(setting, bl.Uniform(), seeds=1, trace=True).trace["user"].iloc[-1]
    assert prices.tolist() == bl.make_rng(0, "setting").standard_normal(3).tolist()


def test_no_audit_and_no_bound_unless_it_is_well_specified():
    class Vouched(bl.Setting):
        well_specified = True

    envs = [Clock(), Vouched(BASE), Vouched(Clock()), bl.Users(BASE, clusters=1), bl.Users(BASE)]
    results = bl.compare(envs, bl.OFUL(), seeds=1, audit=True)
    assert list(results.runs["covered"].notna()) == [False, True, False, True, False]
    bounded = results.curves.groupby("env", sort=False, observed=True)["bound"].count() > 0
    assert list(bounded) == [False, True, False, True, False]


def test_sweeps_workers_folders_and_the_report(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUG_IN)
    study = "envs = ['Tolled(Users(Linear(dim=sweep(2, 3))), toll=sweep(1, 2))']\n"
    (tmp_path / "s.toml").write_text(study + "agents = ['Payer', 'oful']\nhorizon = 50\nseeds = 2")
    run = ("run", "s.toml", "--load", "mine.py", "--trace", "--out")
    assert cli(*run, "a", "--jobs", 2).returncode == cli(*run, "b").returncode == 0
    runs = bl.load("a").runs
    assert runs.equals(bl.load("b").runs)
    assert list(runs["spent"]) == list(50.0 * runs["toll"])
    assert "0 to compute" in cli(*run, "a").stderr
    assert cli("report", "a").returncode == 0
    assert "Spent" in (tmp_path / "a" / "report.html").read_text()
    (tmp_path / "mine.py").write_text(PLUG_IN.replace("= self.toll", "= -self.toll"))
    assert cli(*run, "a").returncode == 0
    assert list(bl.load("a").runs["spent"]) == list(-runs["spent"])


PLUG_IN = """
from dataclasses import dataclass
import banditlab as bl

@bl.compiled
@dataclass
class Tolled(bl.Setting):
    env: object = bl.Linear()
    toll: float = 1.0
    reveals = ("spent",)

    def start(self, problem, seed=0):
        self.spent = self.toll
        return self

@bl.compiled
class Payer(bl.Agent):
    def scores(self, arms, user):
        return arms[:, user % 2]

    def learn(self, x, reward, spent):
        pass
"""


def test_a_compiled_setting_is_compared_with_python():
    @bl.compiled
    class Odd(bl.Setting):
        def means(self, means):
            return means + ((means > 0) + (means > -9))  # NumPy's sum of flags is a flag

    with pytest.raises(AssertionError, match="Odd does not compute the same"):
        bl.check_env(Odd(BASE))
    with pytest.raises(bl.RunError, match="Odd does not compute the same"):
        bl.compare(Odd(BASE), bl.Uniform(), seeds=2)


def written(**members):
    return type("Mine", (bl.Setting,), members)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (written(means=lambda self, arm: 0)(), "cannot ask for arm; did you mean 'arms'"),
        (written(benchmark=lambda self, action: 0)(), "cannot ask for action"),
        (written(means=lambda self, means: means[1:])(), "a finite number for each arm"),
        (written(means=lambda self, means: means * np.nan)(), "a finite number for each arm"),
        (written(offer=lambda self, arms: arms[1:])(), "must keep every arm"),
        (written(offer=lambda self, arms: arms)(bl.Ball()), "on Ball an agent sees no arms"),
        (written(reward=lambda self: np.nan)(), "reward must return a finite number"),
        (written(reward=lambda self: 1.0, picks=2)(), "one for each pick"),
        (written(reward=lambda self: 1 / 0)(), r"ZeroDivisionError.*test_settings.py, line"),
        (written(means=lambda self, theta: theta)(TABLE), "asks for theta, and what it wraps has"),
        (written(shows=("hour",))(), "shows 'hour', but has no such attribute"),
        (written(shows="name", name="a")(), "name must be a number or an array"),
        (written(reveals=("seed",), seed=1)(), "in use already"),
        (written(start=lambda self, problem, seed: None)(), "end it with: return self"),
        (bl.Users(written(offer=lambda self, arms: -arms)()), "put Mine around Users"),
        (bl.Users(written(reward=lambda self, x, theta: x @ theta)()), "put Mine around Users"),
        (written()(gymnasium.Wrapper(BASE)), "put any wrapper around the setting"),
        (
            written(means=lambda self, means: means + 1)(bl.Linear(noise="bernoulli")),
            r"means must lie in \[0, 1\]",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_setting_is_refused_before_the_run(setting, message):
    with pytest.raises(ValueError, match=message) as refusal:
        bl.compare(setting, bl.Uniform(), seeds=1)
    assert not isinstance(refusal.value, bl.RunError)


def test_what_goes_wrong_only_in_a_later_round_stops_the_run():
    class Counts(bl.Setting):
        shows, counts = ("counts",), np.zeros(2, int)

        def offer(self, t):
            self.counts = self.counts + (0.5 if t > 3 else 0)

    class Reader(bl.Uniform):
        def choose(this, arms, mask, counts):
            return 0

    late = written(offer=lambda self, t, arms: -arms if t > 3 else None)()
    with pytest.raises(ValueError, match="return arms in every round"):
        bl.Log.simulate(late, bl.Uniform())
    with pytest.raises(bl.RunError, match=r"round 5: .*start it as floats"):
        bl.compare(Counts(), Reader(), seeds=1)


def test_a_setting_keeps_its_arguments_and_needs_a_place_for_its_environment():
    @dataclass
    class Taxed(bl.Setting):
        tax: float = 0.0

    for setting, name in ((Taxed(), "tax"), (bl.Slate(), "picks"), (bl.Duel(), "env")):
        with pytest.raises(AttributeError, match="build another"):
            setattr(setting, name, 2)
    with pytest.raises(ValueError, match="given an environment as tax"):
        Taxed(BASE)


@pytest.mark.parametrize("wrap", [lambda env: env, gymnasium.Wrapper], ids=["bare", "wrapped"])
def test_metrics_see_the_round_just_played(wrap):
    def misfit(policy, env):
        return abs(env.means - env.arms @ env.unwrapped.theta).max()

    def error(policy, env):
        return np.linalg.norm(policy.model.coef - np.linalg.lstsq(env.arms, env.means)[0])

    metrics = ["error", misfit, {"mine": error, "now": lambda policy, env: env.unwrapped.now}]
    setting = Clock(bl.Users(BASE, users=5, clusters=5))
    envs = [wrap(setting), wrap(bl.Users(Clock(), users=5, clusters=5))]
    curves = bl.compare(envs, bl.LinUCB(), seeds=1, metrics=metrics).curves
    assert list(curves["now"]) == list(curves["round"] - 1)
    assert curves["misfit"].max() < 1e-12
    assert list(curves["error"]) == pytest.approx(list(curves["mine"]))


def test_runs_that_a_setting_ends_early_are_ranked_by_reward():
    class Churn(bl.Setting):
        def reward(self, action, paid):
            self.done = action == 0
            return paid

    env = bl.Linear(arms=[[1], [2], [3]], theta=[1], noise_std=0, horizon=20)
    results = bl.compare([Churn(env), env], [bl.FixedArm(0), bl.FixedArm(1)], seeds=2)
    against = results.versus(bl.FixedArm(0))
    assert against[["metric", "difference", "verdict"]].to_numpy().tolist() == [
        ["reward", 40 - 1, "better"],
        ["pseudo_regret", 20 - 40, "better"],
    ]
    assert results.versus(bl.FixedArm(0), metric="rounds")["verdict"][0] == "higher"
    assert results.plot(env=results.runs["env"][0]).axes[0].get_ylabel() == "Reward"


def test_a_log_of_a_setting_holds_what_the_agent_saw():
    for setting in (Seasons(), bl.Corrupted(TABLE, budget=2)):
        log = bl.Log.simulate(setting, bl.EpsilonGreedy(epsilon=0.5))
        arms, _ = setting.reset(seed=0)
        for row in range(4):
            assert log.arms_at(row) == pytest.approx(arms)
            arms, reward, *_ = setting.step(log.actions[row])
            assert log.rewards[row] == pytest.approx(reward)
