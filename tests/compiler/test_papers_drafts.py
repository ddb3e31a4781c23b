"""Two papers' algorithms as they were first written, and then with their rare step in Python."""

from pathlib import Path

import numpy as np
import pytest
from sketch import played

import banditlab as bl
from banditlab._compiler.fallback import strictly

RARE_STEP_APART = {
    "private": {
        "self.X, self.y = [], []\n        self.length = 1": (
            "self.X, self.y, self.n = np.zeros((problem.horizon, self.d)), np.zeros(1), 0"
        ),
        """self.X.append(x)
        self.y.append(reward)
        if len(self.y) < self.length:
            return
        X, n = np.array(self.X), len(self.y)""": """self.X[self.n], self.y[self.n] = x, reward
        self.n += 1
        if self.n == len(self.y):
            self.refit(self.X[: self.n], self.n)

    @bl.python
    def refit(self, X, n):""",
        "self.X, self.y = [], []\n        self.length *= 2": "self.y, self.n = np.zeros(2 * n), 0",
    },
    "rage": {
        "        if not self.todo.any():\n": """        if not self.todo.any():
            self.plan(arms)
        return self.todo.argmax()

    @bl.python
    def plan(self, arms):
""",
        "= 0\n        return self.todo.argmax()": "= 0",
        "        if self.todo.any():\n            return\n": """        if not self.todo.any():
            self.eliminate()

    @bl.python
    def eliminate(self):
""",
    },
}


def loaded(root, name, edits):
    text = (root / "tests" / "drafts" / f"{name}.txt").read_text()
    for old, new in edits.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    Path(f"{name}.py").write_text(text)
    return bl.load_plugins(f"{name}.py")


@pytest.mark.parametrize(
    ("name", "agent", "env"),
    [
        ("private", "Fliphat(s=3, eta=0.1, m0=1)", "Linear(20, sparsity=3, horizon=600)"),
        ("rage", "RAGE", "soare(d=sweep(2, 3), angle=0.5)"),
    ],
)
def test_a_draft_runs_and_compiles_once_its_rare_step_is_apart(name, agent, env, root, caplog):
    loaded(root, name, {})
    expected = played(agent, env)
    (said,) = (line for line in caplog.messages if "Python" in line)
    assert f"cannot compile {name}.py, line" in said
    assert len(np.unique(expected)) > 1
    loaded(root, name, RARE_STEP_APART[name])
    with strictly():
        assert played(agent, env) == expected
