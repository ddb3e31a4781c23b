"""LAPACK hears no Ctrl-C. So a large matrix goes to another thread, while this one listens."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from banditlab._compiler.interpreter import python_function
from banditlab._core.validate import Floats

_LARGE = 1000  # below this, it takes a small part of a second


def eigh(matrix: Floats) -> tuple[Floats, Floats]:
    if len(matrix) < _LARGE:
        return np.linalg.eigh(matrix)
    values, vectors = np.empty(len(matrix)), np.empty(matrix.shape).T
    _large_eigh(matrix, values, vectors)
    return values, vectors


@python_function
def _large_eigh(matrix: Floats, values: Floats, vectors: Floats) -> None:
    values[:], vectors[:] = _waiting_for(lambda: np.linalg.eigh(matrix))


def _waiting_for(job: Callable[[], Any]) -> Any:
    """Not with an executor, whose threads hold up Python's exit."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not outcome.done():
        wait([outcome], timeout=0.1)  # on Windows, an endless wait hears nothing either
    return outcome.result()
