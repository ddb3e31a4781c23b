"""A new agent, setting or estimator takes one file, and the export of its name."""

import shutil
import subprocess
import sys
from pathlib import Path

AGENT = """
from banditlab._core.component import Component
from banditlab.agents._agent import Agent

class Last(Component, Agent):
    "Plays the last arm."
    def choose(self, arms, mask): return len(arms) - 1
    def learn(self, x, reward): pass
"""
SETTING = """
from banditlab.envs._setting import Setting

class Doubled(Setting):
    "Doubles every mean."
    def means(self, means): return 2 * means
"""
ESTIMATOR = """
from banditlab._logs.evidence import estimator

@estimator("Clipped")
def clipped(rows): return rows.units.mean(rows.weights.clip(max=1) * rows.rewards)
"""
USE = """
import gymnasium, pandas as pd, banditlab as bl
from banditlab._logs.estimates import estimate_tables

env = bl.parse("doubled(Linear(arms=[[1], [3]], theta=[1], noise_std=0, horizon=5))")
policy = bl.parse("last").start(env.problem)
made = gymnasium.make("banditlab/Doubled-v0", env=env.env)
print(made.step(policy.choose(made.reset()[0]))[1], bl.Last.__name__, bl.Doubled.__name__)
rows = pd.DataFrame({"a": [0, 1] * 50, "r": [0, 1] * 50, "p": 0.5})
table = bl.evaluate(bl.Log(rows, action="a", reward="r", propensity="p"), [0, 1])
print(table["clipped"].item(), estimate_tables(table)["Reward a round"]["Clipped"].item())
"""


def add(package, text, index, export):
    Path("banditlab", package, "_new.py").write_text(text)
    listing = Path("banditlab", package, index)
    listing.write_text(listing.read_text(encoding="utf-8") + export, encoding="utf-8")


def test_one_file_and_its_export_are_enough(root):
    shutil.copytree(root / "banditlab", "banditlab")
    add("agents", AGENT, "__init__.pyi", "from ._new import Last as Last\n")
    add("envs", SETTING, "__init__.pyi", "from ._new import Doubled as Doubled\n")
    add("_logs/estimators", ESTIMATOR, "__init__.py", "from ._new import *\nEXPORTED += [clipped]")
    used = subprocess.run([sys.executable, "-c", USE], capture_output=True, text=True, check=False)
    assert used.stdout.split() == ["6.0", "Last", "Doubled", "0.5", "0.500"], used.stderr
