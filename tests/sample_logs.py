"""Logs for the tests: the exact cases, and those of a shop whose truth is known."""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd

import banditlab as bl

EXACT = json.loads((Path(__file__).parent / "reference" / "logged_exact.json").read_text())["logs"]
ROLES = {"action": "action", "reward": "reward", "propensity": "propensity"}


def exact(value):
    return np.vectorize(lambda text: float(Fraction(text)))(value)


def column(case, name):
    return exact([row[name] for row in case["rows"]])


def exact_log(case, **options):
    frame = pd.DataFrame({name: column(case, name) for name in ROLES})
    frame["context"] = [row["context"] for row in case["rows"]]
    limits = exact(case["reward_range"])
    options = {"reward_range": limits, "standardise": False, "features": "context"} | options
    return timed(frame, **options)


def timed(rows, **options):
    """A log whose rows are in the order of time."""
    return bl.Log(rows.assign(t=range(len(rows))), **ROLES, time="t", **options)


def shop(rows, seed=0, chances=(0.6, 0.3, 0.1)):
    """Arm "a" is clicked half the time. "b" has 0.8 where x > 0, else 0.2. "c" has 0.3."""
    rng = np.random.default_rng(seed)
    x, arms = rng.normal(size=rows), rng.choice(3, rows, p=chances)
    means = np.choose(arms, [0.5, np.where(x > 0, 0.8, 0.2), 0.3])
    return pd.DataFrame(
        {
            "x": x,
            "action": np.array(["a", "b", "c"])[arms],
            "reward": (rng.random(rows) < means).astype(int),
            "propensity": np.array(chances)[arms],
        }
    )
