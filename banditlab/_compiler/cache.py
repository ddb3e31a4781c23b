"""Machine code on disk. Whatever goes wrong here costs a compilation, and nothing more.

A file is named by a digest of all that its code depends on, carries a checksum, and appears whole
or not at all. So none is ever stale, and processes need no lock.
"""

import contextlib
import functools
import hashlib
import os
import time
import uuid
from pathlib import Path

import platformdirs

_SUFFIX = ".compiled"
_KEPT_SECONDS = 30 * 24 * 3600
_KEPT_BYTES = 500 * 2**20
_CHECKSUM = hashlib.sha256().digest_size


def folder() -> Path | None:
    """None for a user without a home directory."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "banditlab")
    with contextlib.suppress(RuntimeError, KeyError, OSError):
        path = platformdirs.user_cache_path("banditlab")
        return path if path.is_absolute() else None  # older versions leave the ~ as it is
    return None


def fetch(key: str) -> bytes | None:
    if (directory := folder()) is None:
        return None
    path = directory / f"{key}{_SUFFIX}"
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    with contextlib.suppress(OSError):
        path.touch()  # pruning goes by the last use
    content = stored[_CHECKSUM:]
    return content if stored[:_CHECKSUM] == _checksum(key, content) else None


def store(key: str, content: bytes) -> None:
    if (directory := folder()) is None:
        return
    with contextlib.suppress(OSError):
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch = directory / f"{uuid.uuid4().hex}{_SUFFIX}"
        scratch.write_bytes(_checksum(key, content) + content)
        scratch.replace(directory / f"{key}{_SUFFIX}")
    _prune(directory)


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


@functools.cache
def _prune(directory: Path) -> None:
    """Once in a process that compiles."""
    files = []
    for path in directory.glob(f"*{_SUFFIX}"):
        with contextlib.suppress(OSError):  # another process may be pruning too
            status = path.stat()
            files.append((status.st_mtime, status.st_size, path))
    total = 0
    for used, size, path in sorted(files, reverse=True):
        total += size
        if total > _KEPT_BYTES or used < time.time() - _KEPT_SECONDS:
            with contextlib.suppress(OSError):
                path.unlink()
