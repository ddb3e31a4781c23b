"""How much memory this process may have."""

import functools
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

# By the controller that a line of /proc/self/cgroup names: version 2's, and version 1's.
_LIMITS = {"": "{}/memory.max", "memory": "memory/{}/memory.limit_in_bytes"}


@functools.cache
def available() -> int:
    return min([psutil.virtual_memory().total, *cgroup_limits(Path("/"))])


def cgroup_limits(root: Path) -> list[int]:
    """Of its control groups and all above them, as a container or a cluster's job sets them."""
    limits = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            group = PurePosixPath(path.lstrip("/"))
            for controller in _LIMITS.keys() & controllers.split(","):
                for level in (group, *group.parents):
                    file = root / "sys/fs/cgroup" / _LIMITS[controller].format(level).lstrip("/")
                    with suppress(OSError, ValueError):  # no such level, or "max"
                        limits.append(int(file.read_text()))
    return limits
