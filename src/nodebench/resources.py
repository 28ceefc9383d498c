"""How much memory this process may use."""

import math
from pathlib import Path

import psutil

from nodebench.settings import setting

GB = 1 << 30
MB = 1 << 20

# Trials get this share; the rest is for the servers and the system.
TRIAL_SHARE = 0.8

CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def _container_limits() -> list[int]:
    """The limits of this process's control group and its ancestors, under cgroup v2 and v1."""
    if not OWN_CGROUPS.exists():
        return []
    files = []
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            if not controllers:
                files.append(CGROUP_ROOT / folder / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(CGROUP_ROOT / "memory" / folder / "memory.limit_in_bytes")
    texts = [file.read_text().strip() for file in files if file.exists()]
    return [int(text) for text in texts if text.isdigit()]


def memory_limit() -> int:
    """Bytes that all trials together may use: NODEBENCH_MEMORY_GB, or a share of the machine or container."""
    if chosen := setting("MEMORY_GB"):
        return int(float(chosen) * GB)
    return int(TRIAL_SHARE * min([psutil.virtual_memory().total, *_container_limits()]))


def slots_for(memory: float, slots: int) -> int:
    """How many of a machine's slots this many bytes take. A slot is a core and an equal share of the memory."""
    return min(slots, max(1, math.ceil(memory * slots / memory_limit())))
