import os
import subprocess
import sys

import psutil
import pytest
from deployments import wait_for

from nodebench.servers import processes
from nodebench.servers.processes import Service

SLEEP = [sys.executable, "-c", "import time; time.sleep(600)"]
STUBBORN_FAMILY = [
    sys.executable,
    "-c",
    "import signal, subprocess, time\n"
    "signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
    f"subprocess.Popen({SLEEP}, start_new_session=True)\n"
    "time.sleep(600)",
]


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "GRACE_SECONDS", 0.5)
    yield (service := Service("one", tmp_path))
    processes.stop([service])


def test_stop_ends_children_that_ignore_the_request_and_left_the_session(service):
    main = service.start(STUBBORN_FAMILY, os.environ)
    wait_for(lambda: len(service.processes()) == 2)
    assert service.pid() == main.pid
    processes.stop([service])
    assert main.wait(10) < 0
    assert service.processes() == []


def test_a_parent_never_sees_its_child_stopped(service):
    watcher = (
        "import signal, subprocess\n"
        "signal.signal(signal.SIGTERM, lambda *_: None)\n"
        f"print('It ended with', subprocess.call({SLEEP}), flush=True)"
    )
    service.start([sys.executable, "-c", watcher], os.environ)
    wait_for(lambda: len(service.processes()) == 2)
    processes.stop([service])
    assert service.log.read_text() == ""


def test_orphans_of_a_crash_are_found(service):
    main = service.start(STUBBORN_FAMILY, os.environ)
    wait_for(lambda: len(service.processes()) == 2)
    (child,) = psutil.Process(main.pid).children()
    main.kill()
    main.wait()
    assert service.pid() is None
    assert service.processes() == [child]


def test_a_recycled_pid_is_left_alone(service, tmp_path):
    with subprocess.Popen(SLEEP, start_new_session=True) as stranger:
        (tmp_path / "one.pid").write_text(str(stranger.pid))
        try:
            assert service.pid() is None
            processes.stop([service])
            assert stranger.poll() is None
        finally:
            stranger.kill()


def test_the_same_service_of_another_home_is_left_alone(service, tmp_path):
    other = Service("one", tmp_path / "other")
    theirs = other.start(SLEEP, os.environ)
    try:
        processes.stop([service])
        assert theirs.poll() is None
    finally:
        processes.stop([other])
        theirs.wait()
