"""A small study spends most of its time importing. This shortens that, for the command alone."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def sparing_modules_from_collection() -> Iterator[None]:
    """What an import makes lives for good, so the garbage collector need never search it."""
    modules = 0

    def freeze_after_imports(phase: str, details: dict[str, int]) -> None:
        nonlocal modules
        if len(sys.modules) != modules:
            modules = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(freeze_after_imports)
    try:
        yield
    finally:
        gc.callbacks.remove(freeze_after_imports)
        gc.unfreeze()
        atexit.register(gc.freeze)  # Python's last act is to collect again
