"""After each mishap, a rerun gives an undisturbed run's results and leaves nothing half done."""

import os
import signal
import subprocess
import time

import pandas as pd
import psutil
import pytest
from studies import command, fits_of, nodebench_cli, trial_runs, write_graph, write_method

import nodebench
from nodebench.tracking import Experiment

pytestmark = pytest.mark.usefixtures("tracked")

FIGURES = ["task", "method", "metric", "value", "ci_low", "ci_high"]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_recovers(edges, labels, method):
    options = {"labels": labels, "methods": [method], "task": "similarity", "params": {"dim": [2, 3]}}
    resumed = nodebench.run(edges, publish=False, **options)
    finished = [run.data.tags["key"] for run in trial_runs("clubs") if run.info.status == "FINISHED"]
    assert len(finished) == len(set(finished)) == 2
    assert not list(Experiment("clubs").runs("RUNNING"))
    undisturbed = nodebench.run(edges, publish=False, force=True, **options)
    pd.testing.assert_frame_equal(resumed.table[FIGURES], undisturbed.table[FIGURES])


def arguments(edges, labels, method):
    study = ["--methods", method, "--task", "similarity", "--param", "dim=2,3", "--no-publish"]
    return ["run", edges, "--labels", labels, *study, "--out", edges.parent]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_stopped_in_the_middle_of_a_trial(tmp_path, sent):
    edges, labels = write_graph(tmp_path)
    hold = tmp_path / "hold"
    hold.touch()
    mine = write_method(
        tmp_path, "mine", f"while self.dim == 3 and os.path.exists({str(hold)!r}): time.sleep(0.05)"
    )
    with subprocess.Popen(
        command(*arguments(edges, labels, mine)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        wait_until(lambda: len(fits_of(mine)) == 2)
        (os.killpg if sent == signal.SIGINT else os.kill)(process.pid, sent)
        verdict, messages = process.communicate(timeout=120)
    assert b"Traceback" not in messages
    assert (b"mine is the only method with a result" in verdict) == (sent == signal.SIGINT)
    assert process.returncode != 0
    wait_until(lambda: is_gone(fits_of(mine)[-1]), seconds=10)
    assert [run.data.params["dim"] for run in trial_runs("clubs")] == ["2"]

    hold.unlink()
    experiment = Experiment("clubs")
    experiment.client.create_run(experiment.id, tags=trial_runs("clubs")[0].data.tags)  # killed while logging
    assert_recovers(edges, labels, mine)


def can_mount():
    trial = subprocess.run(
        "unshare -rm mount -t tmpfs tmpfs /tmp", shell=True, capture_output=True, check=False
    )
    return trial.returncode == 0


@pytest.mark.skipif(not can_mount(), reason="needs a mount namespace, for a small file system")
def test_a_full_disk(tmp_path, home):
    edges, labels = write_graph(tmp_path)
    small = tmp_path / "small"
    small.mkdir()
    filler = small / "filler"
    fill = f"if self.dim == 3 and os.path.ismount({str(small)!r}): os.system('head -c 64M /dev/zero > {filler} 2>&-')"
    mine = write_method(tmp_path, "mine", fill)
    script = """
        mount -t tmpfs -o size=32m tmpfs "$NODEBENCH_HOME" && cp -r "$KEPT"/. "$NODEBENCH_HOME"
        "$@"; code=$?
        cp -r "$NODEBENCH_HOME"/. "$KEPT"; exit $code
    """
    # The home keeps one path inside the namespace and outside it, since MLflow records absolute ones.
    stopped = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, "sh", *command(*arguments(edges, labels, mine))],
        env=os.environ | {"NODEBENCH_HOME": str(small), "KEPT": str(home)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert stopped.returncode == 1
    assert "full" in stopped.stderr or "No space left" in stopped.stderr
    assert "Traceback" not in stopped.stderr, stopped.stderr
    (home / "filler").unlink()
    small.rmdir()
    home.rename(small)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODEBENCH_HOME", str(small))
        assert_recovers(edges, labels, mine)


def test_two_runs_at_once_share_the_work(tmp_path):
    edges, labels = write_graph(tmp_path)
    mine = write_method(tmp_path, "mine", "time.sleep(1)")
    with subprocess.Popen(command(*arguments(edges, labels, mine))) as other:
        assert nodebench_cli(*arguments(edges, labels, mine)).returncode == 0
    assert other.returncode == 0
    assert len(fits_of(mine)) == len(trial_runs("clubs")) == 2
