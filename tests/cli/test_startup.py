"""What `banditlab run` does without, so that its table comes soon."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from banditlab._results.statistics import student


def test_the_table_comes_before_anything_slow_is_imported():
    program = """
import sys, atexit, click, banditlab._cli as cli
SLOW = {"scipy.stats", "scipy.cluster", "matplotlib", "seaborn", "joblib", "sklearn"}
def report(*ignored, **options): print(sorted(SLOW & set(sys.modules)))
click.secho = report
atexit.register(report)
cli.main(["run", "--agent", "oful", "--seeds", "2"])
"""
    lines = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert (lines[0], lines[-1]) == ("[]", "['matplotlib', 'seaborn']")


def test_students_quantile_is_scipys():
    counts = np.array([*range(300), 1001, 10**4, 10**5 + 1])
    expected = stats.t.ppf(0.975, counts - 1)
    assert student(counts) == pytest.approx(expected, rel=1e-10, nan_ok=True)
    assert student(2) == pytest.approx(np.tan(0.475 * np.pi), rel=1e-13)
