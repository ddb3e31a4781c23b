"""What `banditlab run` does without, so that its table comes soon."""

import subprocess
import sys


def test_the_table_comes_before_anything_slow_is_imported():
    program = """
import sys, atexit, click, banditlab._cli as cli
SLOW = {"scipy.stats", "matplotlib", "joblib", "sklearn"}
def report(*ignored, **options): print(sorted(SLOW & set(sys.modules)))
click.secho = report
atexit.register(report)
cli.main(["run", "--agent", "oful", "--seeds", "2"])
"""
    lines = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert (lines[0], lines[-1]) == ("[]", "['matplotlib']")
