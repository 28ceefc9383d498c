import socket

import pytest

from nodebench import settings
from nodebench.errors import NodebenchError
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
    [
        ("AIRFLOW_PORT", "http"),
        ("MLFLOW_PORT", "70000"),
        ("SLOTS", "0"),
        ("SCHEDULE", "often"),
        ("SCHEDULE_BUDGET", "soon"),
    ],
)
def test_bad_settings_are_named(name, value, monkeypatch):
    monkeypatch.setenv(f"NODEBENCH_{name}", value)
    with pytest.raises(NodebenchError, match=value):
        configuration.choose({})
