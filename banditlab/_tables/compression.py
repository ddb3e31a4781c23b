"""A file's bytes, unpacked as its name says."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

_STREAMS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    name, suffix = path.name.lower(), path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
            with archive.open(_only(names)) as file:
                yield file
    elif name.endswith((".tar", ".tar.gz", ".tar.bz2", ".tar.xz")):
        with tarfile.open(path) as bundle:
            member: Any = bundle.extractfile(_only([own.name for own in bundle if own.isfile()]))
            yield member
    else:
        with _STREAMS[suffix](path) if suffix in _STREAMS else path.open("rb") as file:
            yield file


def _only(names: list[str]) -> str:
    """macOS packs a "._" file of attributes beside each real one."""
    files = [name for name in names if not Path(name).name.startswith("._")]
    if len(files) != 1:
        raise ValueError(f"the archive holds {len(files):,} files, and must hold one")
    return files[0]
