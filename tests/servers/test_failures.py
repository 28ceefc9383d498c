"""Parts of the embedded servers die in the middle of a trial. The study must come out the same."""

import re
import signal
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest
from deployments import (
    Gate,
    assert_each_trial_once,
    ended,
    stored_figures,
    undisturbed_figures,
    wait_for,
    wait_until_idle,
    write_graph,
    write_suite,
)

from nodebench.servers import embedded, processes
from nodebench.servers.client import ACTIVE

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    edges, labels = write_graph(folder, "graph")
    gate = Gate(folder)
    arguments = (edges, "--labels", labels, "--suite", write_suite(folder, gate.method))
    gate.open()
    return SimpleNamespace(gate=gate, arguments=arguments, figures=undisturbed_figures(folder, *arguments))


@pytest.fixture
def held(servers, study, request):
    """A backfill with one trial finished and the next in the middle of its fit."""
    study.gate.close()
    name = request.node.name[-30:].strip("_")
    arguments = ("backfill", *study.arguments, "--name", name)
    command = servers.start(*arguments)
    trial = psutil.Process(study.gate.held_process(command))
    yield SimpleNamespace(name=name, arguments=arguments, command=command, trial=trial)
    command.kill()


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def assert_undisturbed(held, study):
    assert stored_figures(held.name) == study.figures
    assert_each_trial_once(held.name, 3)
    assert study.gate.fits(setting=1) == 1
    assert gone(held.trial)


def test_a_killed_worker_is_retried(held, study):
    task = held.trial.parent()
    for process in (task.parent(), task):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_for(lambda: gone(held.trial))
    study.gate.open()
    ended(held.command)
    assert_undisturbed(held, study)


def test_a_killed_scheduler_is_restarted(held, study):
    scheduler = psutil.Process(embedded.status()["scheduler"])
    orphans = scheduler.children(recursive=True)
    scheduler.kill()
    wait_for(lambda: all(map(gone, orphans)))
    study.gate.open()
    assert "Restarting scheduler" in ended(held.command).stderr
    assert_undisturbed(held, study)


def test_ctrl_c_leaves_the_run_going_and_it_outlasts_mlflow_being_away(servers, held, study):
    held.command.send_signal(signal.SIGINT)
    assert "nodebench down" in ended(held.command, 130).stderr
    processes.stop([embedded.service("mlflow")])
    study.gate.open()
    assert "stopped" in servers.run("status", code=1).stdout
    with embedded.client() as airflow:
        assert airflow.runs(state=ACTIVE)
    assert "Restarting mlflow" in servers.run("up").stderr
    wait_until_idle()
    assert_undisturbed(held, study)
    assert study.gate.fits(setting=2) <= 2  # the trial and the published winner


def test_down_cancels_the_run_and_the_next_backfill_goes_on(servers, held, study):
    ports = servers.ports()
    assert "Cancelled 1 " in servers.run("down").stderr
    assert re.search("servers were stopped|run of .* failed", ended(held.command, 1).stderr)
    assert gone(held.trial)
    study.gate.open()
    servers.run(*held.arguments, *ports)
    assert_undisturbed(held, study)


def test_a_crash_of_every_server_is_cleaned_up_by_the_next_start(servers, held, study):
    ports = servers.ports()
    held.command.kill()
    crashed = [psutil.Process(pid) for pid in embedded.status().values()]
    for process in crashed:
        process.kill()
    wait_for(lambda: all(map(gone, crashed)))
    servers.run("up", *ports)
    assert gone(held.trial)
    study.gate.open()
    wait_until_idle()
    assert_undisturbed(held, study)
