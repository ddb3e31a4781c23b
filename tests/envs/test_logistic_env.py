import numpy as np
import pytest
from helpers import observe
from scipy import special, stats

import banditlab as bl


def test_rewards_are_clicks_with_the_logistic_of_the_linear_mean():
    env = bl.Linear(arms=[[1, 0], [0, 1], [-900, 0]], theta=[2, -1], link="logistic", horizon=3000)
    _, infos = observe(env, 0, 3000)
    assert infos[0]["means"] == pytest.approx(special.expit([2, -1, -1800]))
    rewards = [info["reward"] for info in infos]
    assert set(rewards) == {0, 1}
    assert stats.binomtest(int(sum(rewards)), 3000, special.expit(2)).pvalue > 1e-3
    assert (env.problem.link, env.problem.dim, env.problem.noise_std) == ("logistic", 2, 0.5)


def test_regret_is_in_probabilities_and_no_linear_guarantee_is_claimed():
    env = bl.Linear(arms=np.eye(2), theta=[2, -1], link="logistic", horizon=50)
    results = bl.compare(env, bl.OFUL(), seeds=1, audit=True, trace=True)
    mistakes = results.trace["arm"].sum()
    gap = special.expit(2) - special.expit(-1)
    assert results.runs["pseudo_regret"][0] == pytest.approx(mistakes * gap)
    assert mistakes > 0
    assert "bound" not in results.curves.dropna(axis=1, how="all")
    assert "covered" not in results.runs.dropna(axis=1, how="all")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"link": "probit"}, "link"),
        ({"link": "logistic", "noise": "student"}, "Bernoulli"),
        ({"link": "logistic", "noise_std": 2}, "Bernoulli"),
    ],
)
def test_what_does_not_fit_a_link_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        bl.Linear(**arguments)
