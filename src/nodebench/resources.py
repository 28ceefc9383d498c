"""How much memory and how many cores this process may use."""

import ctypes
import gc
import math
import os
from collections.abc import Iterator
from pathlib import Path

from nodebench.settings import setting

GB = 1 << 30
MB = 1 << 20

# Trials get this share; the rest is for the servers and the system.
TRIAL_SHARE = 0.8

CGROUP_ROOT = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and its ancestors, under cgroup v2 and v1."""
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root, own = CGROUP_ROOT / (controller if controllers else ""), Path(group.lstrip("/"))
            yield from (root / folder for folder in (own, *own.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """The whole numbers in those of the files that exist. `max` and -1, which mean no limit, are left out."""
    texts = [(folder / name).read_text() for name in names if (folder / name).exists()]
    return [int(word) for text in texts for word in text.split() if word.isdigit()]


def cpu_quota() -> int | None:
    """The whole cores that a container may keep busy, or None if it has no quota."""
    files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
    found = [_numbers(folder, *files) for folder in _control_groups("cpu")]
    quotas = [numbers[0] // numbers[1] for numbers in found if len(numbers) == 2]
    return max(1, min(quotas)) if quotas else None


def memory_limit() -> int:
    """Bytes that all trials together may use: NODEBENCH_MEMORY_GB, or a share of the machine or container."""
    if chosen := setting("MEMORY_GB"):
        return int(float(chosen) * GB)
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    files = ("memory.max", "memory.limit_in_bytes")
    containers = [limit for folder in _control_groups("memory") for limit in _numbers(folder, *files)]
    return int(TRIAL_SHARE * min([machine, *containers]))


def slots_for(memory: float, slots: int) -> int:
    """How many of a machine's slots this many bytes take. A slot is a core and an equal share of the memory."""
    return min(slots, max(1, math.ceil(memory * slots / memory_limit())))


def release_memory() -> None:
    """Collect garbage, and hand freed memory back to the system. The C library would keep it for this process."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
