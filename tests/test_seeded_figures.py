"""A seed keeps its figures unless `STREAM_VERSION` says otherwise, since stored runs are reused."""

import json
from pathlib import Path

import numpy as np
import pytest
from seeded import record

FIGURES = json.loads((Path(__file__).parent / "seeded" / "figures.json").read_text())
RULES = {"at once": {}, "late": {"delay": 3, "batch": 4}}

pytestmark = pytest.mark.filterwarnings("ignore::banditlab._core.remarks.Remark")


def close_to(figures):
    return {name: pytest.approx(row, rel=1e-9) for name, row in figures.items()}


@pytest.mark.parametrize(("timing", "env"), [(key, env) for key in RULES for env in FIGURES[key]])
def test_every_agent_keeps_its_figures(timing, env):
    assert record.bandit_figures(env, **RULES[timing]) == close_to(FIGURES[timing][env])


@pytest.mark.parametrize("timing", RULES)
@pytest.mark.parametrize("name", record.SOURCES)
def test_every_source_of_rounds_keeps_its_figures(timing, name):
    expected = FIGURES[f"sources {timing}"][name]
    assert record.source_figures(name, **RULES[timing]) == close_to(expected)


@pytest.mark.parametrize("name", FIGURES["logged"])
def test_a_simulated_log_keeps_its_figures(name):
    assert record.logged_figures(name) == pytest.approx(FIGURES["logged"][name], rel=1e-9)


def test_every_oracle_keeps_its_figures():
    assert record.regression_figures() == pytest.approx(np.array(FIGURES["regression"]), rel=1e-9)


def test_seqsew_keeps_its_mean_regret():
    for now, then in zip(record.sampled_figures(), FIGURES["sampled"], strict=True):
        assert max(now[0], then[0]) < min(now[1], then[1])
