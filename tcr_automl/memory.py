"""The memory that this process may still take, on the machine and within a container's quota."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

MEMINFO = Path("/proc/meminfo")
CGROUP = Path("/sys/fs/cgroup")  # A container sees its own control group here.
# For versions 2 and 1 of control groups: the folder, the files of the limit and the use, and the cache's statistic.
LAYOUTS = (
    (".", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def _left_of_quotas(cgroup: Path) -> Iterator[int]:
    for name, limit_file, use_file, cache in LAYOUTS:
        folder = cgroup / name
        if (folder / limit_file).exists() and (limit := (folder / limit_file).read_text().strip()) != "max":
            statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            # The use includes cached files, which the system drops before it kills anything.
            used = int((folder / use_file).read_text()) - int(statistics.get(cache, 0))
            yield max(int(limit) - used, 0)


def free_bytes(cgroup: Path = CGROUP) -> float:
    """Linux kills a process that takes more. Windows and macOS page to the disk instead, and so set no bound."""
    available = re.findall(r"MemAvailable: +(\d+) kB", MEMINFO.read_text()) if MEMINFO.exists() else []
    return min([math.inf, *(1024 * int(kilobytes) for kilobytes in available), *_left_of_quotas(cgroup)])
