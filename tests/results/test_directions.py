"""A metric's direction is declared, and never guessed from its name."""

from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import FirstArm
from invented import WithMoreMetrics, from_finals

import banditlab as bl
from banditlab._core.records import TOTALS
from banditlab._play.measures import MEASURES
from banditlab._results.directions import declared
from banditlab._results.outline import Outline

SHOP = """
from dataclasses import dataclass

@dataclass
class Seller:
    price: float = 1.0
    def start(self, problem, seed=0): return self
    def choose(self, arms, mask=None): return 0
    def learn(self, x, reward): pass

def revenue(policy, env): return 10 * policy.price
"""
CHEAP, DEAR = "Seller(price=1)", "Seller(price=3)"


@dataclass
class Seller(FirstArm):
    price: float = 1.0


def revenue(policy, env):
    return 10 * policy.price


def error(policy, env):
    return policy.price


def reward(policy, env):
    return policy.price


@pytest.fixture
def shop():
    metrics = [revenue, error, {"takings": reward}]
    return bl.compare(bl.Linear(horizon=5), Seller(bl.sweep(1, 3)), seeds=4, metrics=metrics)


def bold(table, column=0):
    return list(table.index[table.iloc[:, column].str.startswith("**")])


@pytest.mark.parametrize("name", ["revenue", "error", "takings"])
def test_a_users_metric_has_no_direction_whatever_it_is_called(shop, name):
    assert bold(shop.table(metric=name)) == []
    assert shop.versus(CHEAP, metric=name)["verdict"].item() == "higher"
    assert shop.versus(DEAR, metric=name)["verdict"].item() == "lower"
    assert shop.versus(CHEAP, metric=name)["won"].isna().all()
    with pytest.raises(ValueError, match=f"to tune by {name}.*lower_is_better="):
        shop.tuned(metric=name)


@pytest.mark.parametrize("as_dict", [False, True])
@pytest.mark.parametrize(
    ("lower", "best", "verdict", "won", "price"),
    [(False, DEAR, "better", 1, 3), (True, CHEAP, "worse", 0, 1)],
)
def test_revenue_is_ranked_as_declared(shop, as_dict, lower, best, verdict, won, price):
    told = {"metric": "revenue", "lower_is_better": {"revenue": lower} if as_dict else lower}
    assert bold(shop.table(**told)) == [best]
    row = shop.versus(CHEAP, **told).iloc[0]
    assert (row["difference"], row["verdict"], row["won"]) == (20, verdict, won)
    assert shop.tuned(**told).summary()["price"].item() == price


def test_a_built_in_keeps_its_direction_under_any_name():
    metrics = {"score": "error", "cost": "best_arm_share"}
    agents = {"learns": bl.OFUL(), "hardly": bl.Greedy(bl.Ridge(reg=1e6)), "blind": bl.Uniform()}
    results = bl.compare(bl.Linear(dim=3, horizon=300), agents, seeds=5, metrics=metrics)
    assert bold(results.table(metric="score")) == ["learns"]
    assert results.versus("blind", metric="cost")["verdict"][0] == "better"


@pytest.mark.parametrize("game", TOTALS)
def test_every_built_in_has_a_direction(game):
    study = {"metrics": {name: name for name in MEASURES}}
    lower = declared(Outline(game, [], [], {}, study, [], {}, []), None)
    assert lower.keys() == {*TOTALS[game], *MEASURES, "rounds", "correct"}
    gains = {"reward", "best_arm_share", "correct"}
    assert {name for name in lower if not lower[name]} == gains & lower.keys()


def test_one_flag_for_several_metrics_leaves_the_built_in_ones_alone():
    results = from_finals({"low": [1, 2, 3], "high": [5, 6, 7.1]}, outline=WithMoreMetrics)
    names = ["regret", "theta_error", "best_arm_share"]  # the last two are columns, not measures

    def winners(told):
        table = results.table(metric=names, lower_is_better=told)
        return [bold(table, column) for column in range(3)]

    assert winners(None) == [["low"], [], []]
    assert winners(False) == [["low"], ["high"], ["high"]]
    assert winners({"regret": False, "theta_error": True}) == [["high"], ["low"], []]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lower_is_better": False}, "which metric"),
        ({"metric": ["regret", "reward"], "lower_is_better": False}, "which metric"),
        ({"lower_is_better": {"revenu": False}}, "did you mean 'revenue'"),
        ({"lower_is_better": {"revenue": "no"}}, "lower_is_better for revenue"),
    ],
)
def test_an_unclear_direction_is_refused(shop, options, message):
    with pytest.raises(ValueError, match=message):
        shop.table(**options)


def test_the_commands_name_a_winner_only_when_told_the_direction(cli):
    Path("shop.py").write_text(SHOP)
    run = "run", "--load", "shop.py", "--agent", "Seller(sweep(1, 3))", "--metric", "revenue"
    run += "--horizon", "5", "--seeds", "4", "--out", "out"
    assert "did you mean 'revenue'" in cli(*run, "--higher-is-better", "revenu").stderr
    assert not Path("out").exists()
    assert "Revenue against" not in cli(*run).stdout
    printed = cli(*run, "--higher-is-better", "revenue").stdout.partition("Revenue against")[2]
    assert printed.splitlines()[2].split() == [DEAR, "20.00", "±", "0.00", "100%", "better"]

    def report(*flags):
        assert cli("report", "out", "--metric", "revenue", *flags).returncode == 0
        return Path("out/report.html").read_text(encoding="utf-8")

    page = report()
    assert "<td>higher</td>" in page
    assert "--higher-is-better revenue" in page
    for words in ("<strong>", "has the", "Bold is", "Seeds won", "<td>better", "<td>worse"):
        assert words not in page
    assert f"{DEAR} has the highest mean revenue" in report("--higher-is-better", "revenue")
    assert f"<li>{DEAR}, on" in report("--higher-is-better", "revenue", "--tune-on", "2")
    untold = cli("report", "out", "--metric", "revenue", "--tune-on", "2")
    assert (untold.returncode, "--higher-is-better" in untold.stderr) == (2, True)
    both = cli("report", "out", "--lower-is-better", "revenue", "--higher-is-better", "revenue")
    assert "drop one flag" in both.stderr
