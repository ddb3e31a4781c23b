import logging
import math
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest
from hypothesis import HealthCheck, settings

from banditlab._cli import main
from banditlab._compiler.fallback import strictly

mpl.use("Agg")
# Seeded, and with no deadline, since a first example may compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.fixture
def compiled_or_fail():
    """A class that falls back to Python would pass most tests."""
    with strictly():
        yield


@pytest.fixture
def root():
    return ROOT


@pytest.fixture
def real_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the UCI tables are not beside the checkout")
    return folder


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs `banditlab ...` in this process, and returns it as a finished one. However slow the
    machine is, it starts no workers unasked."""
    monkeypatch.setattr("banditlab._study.handover._SECONDS_TO_START", math.inf)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return subprocess.CompletedProcess(arguments, stop.value.code, *capsys.readouterr())

    yield run
    logging.getLogger("banditlab").setLevel(logging.NOTSET)  # or later tests would hear its INFO


@pytest.fixture
def spawn():
    """Starts `python -m MODULE ...` in the background, and kills it when the test ends."""
    started = []

    def start(module, *arguments, **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        started.append(subprocess.Popen(command, text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
