"""One command at a time in a folder."""

import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """The system frees the lock of a process that dies. A shared disk may not, if the process ran
    on another machine, and no one here can tell whether it lives. So the user is told its name."""
    file, note = directory.absolute() / ".lock", directory / ".lock.holder"
    lock = FileLock(file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logging.getLogger("banditlab").warning(
            f"Waiting for another command that is using {directory}{_holder(note)}. If that one "
            f"has died, as a job on another node may, delete {file} to go on."
        )
        lock.acquire()
    try:
        with suppress(OSError):
            since = time.strftime("%Y-%m-%d %H:%M")
            note.write_text(
                f"process {os.getpid()} on {socket.gethostname()}, since {since}", "utf-8"
            )
        yield
    finally:
        note.unlink(missing_ok=True)
        lock.release()


def _holder(note: Path) -> str:
    try:
        return f" ({note.read_text('utf-8', 'replace')[:200]})"
    except OSError:
        return ""
