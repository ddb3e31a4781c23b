"""What a run was computed with."""

import functools
import hashlib
import importlib.metadata
import platform
from pathlib import Path

from banditlab import __version__

_LIBRARIES = "numpy scipy numba llvmlite gymnasium pandas pyarrow scikit-learn"


@functools.cache
def packages() -> dict[str, str]:
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES.split()}
    return {"banditlab": __version__, "python": platform.python_version(), **versions}


@functools.cache
def own_release() -> str:
    """With a digest of the source, since installs from git share a version number."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix)
    texts = (file.read_text(encoding="utf-8") for file in files if "_bundled" not in file.parts)
    return f"{__version__} ({hashlib.sha256(''.join(texts).encode()).hexdigest()[:8]})"
