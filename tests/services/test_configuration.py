import os
import socket
from unittest import mock

import pytest

from nodebench import settings
from nodebench.airflow import jobs
from nodebench.errors import NodebenchError
from nodebench.resources import GB
from nodebench.servers import configuration, embedded


@pytest.fixture
def busy_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def test_a_busy_port_that_was_asked_for_is_refused_before_anything_starts(busy_port):
    with pytest.raises(NodebenchError, match=f"Port {busy_port} is in use.*--airflow-port"):
        embedded.up({"AIRFLOW_PORT": busy_port}, print)
    assert configuration.running() is None


def test_a_busy_default_port_gives_way(busy_port, monkeypatch):
    for name in settings.DEFAULT_PORTS:
        monkeypatch.setitem(settings.DEFAULT_PORTS, name, busy_port)
    assert str(busy_port) not in configuration.choose({}).values()


@pytest.mark.parametrize(
    ("name", "value"),
    [("AIRFLOW_PORT", "http"), ("MLFLOW_PORT", "70000"), ("SLOTS", "0"), ("SCHEDULE", "often")],
)
def test_bad_settings_are_named(name, value, monkeypatch):
    monkeypatch.setenv(f"NODEBENCH_{name}", value)
    with pytest.raises(NodebenchError, match=value):
        configuration.choose({})


def test_a_jobs_settings_replace_those_of_the_servers(home):
    with mock.patch.dict(os.environ, NODEBENCH_MIRROR="mirror", NODEBENCH_AIRFLOW_PASSWORD="secret"):
        assert jobs.portable_settings() == {"MIRROR": os.path.abspath("mirror")}  # noqa: PTH100
        jobs.adopt_settings({"MEMORY_GB": "2"})
        assert jobs.portable_settings() == {"MEMORY_GB": "2"}
        assert settings.home() == home
        with pytest.raises(NodebenchError, match="NODEBENCH_STORE"):
            jobs.adopt_settings({"STORE": "elsewhere"})


@pytest.mark.parametrize("slots", [1, 2, 3, 6, 64])
def test_groups_that_fit_in_the_pool_together_fit_in_memory_together(slots, monkeypatch):
    monkeypatch.setenv("NODEBENCH_SLOTS", str(slots))
    monkeypatch.setenv("NODEBENCH_MEMORY_GB", "12")
    for memory in (1, GB, 2 * GB + 1, 6 * GB, 7 * GB, 12 * GB):
        size = jobs.size_for(memory)
        assert size in jobs.sizes()
        assert memory <= size / slots * 12 * GB
    assert (jobs.size_for(1), jobs.size_for(100 * GB)) == (1, slots)
