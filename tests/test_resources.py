import os

import pytest

from nodebench import resources
from nodebench.airflow import jobs
from nodebench.kernels import threads

V2 = "0::/pod/box\n"
V1 = "4:cpu,cpuacct:/box\n3:memory:/box\n2:cpuset:/box\n"


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Made-up control groups on a host of 64 cores."""
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(threads, "_quota", resources.cpu_quota)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"own": V2, "pod/box/cpu.max": "max 100000\n"}, 64),
        ({"own": V2, "pod/box/cpu.max": "250000 100000\n"}, 2),
        ({"own": V2, "pod/box/cpu.max": "50000 100000\n"}, 1),
        ({"own": V2, "pod/box/cpu.max": "800000 100000\n", "pod/cpu.max": "300000 100000\n"}, 3),
        ({"own": V2, "cpu.max": "12800000 100000\n"}, 64),
        ({"own": V1, "cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"own": V1, "cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_threads_and_slots_keep_to_the_cpu_quota(container, files, cores):
    container(files)
    assert threads.count() == jobs.slots() == cores


@pytest.mark.parametrize(("own", "file"), [(V2, "pod/memory.max"), (V1, "memory/box/memory.limit_in_bytes")])
def test_memory_keeps_to_the_containers_limit(container, own, file):
    container({"own": own, file: "1000000\n", "pod/box/memory.max": "max\n"})
    assert resources.memory_limit() == 800_000
