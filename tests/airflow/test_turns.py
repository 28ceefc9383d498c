import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from nodebench.airflow import places, turns
from nodebench.airflow.turns import Turn
from nodebench.errors import NodebenchError
from nodebench.resources import GB


class Runs:
    """Answers as a task instance does. Runs go on until they are named in `ended`."""

    def __init__(self):
        self.ended = set()

    def get_dr_count(self, dag, run_ids, states):
        return len(set(run_ids) - self.ended)

    def get_ti_count(self, dag, **_):
        return 0


def turn(dataset, run, budgeted=False):
    return Turn(dataset, budgeted, "benchmark", run, "report")


def test_a_dataset_has_one_study_at_a_time_and_a_budget_has_the_workers_to_itself():
    runs, north, south, timed = (
        Runs(),
        turn("north", "1"),
        turn("south", "2"),
        turn("east", "3", budgeted=True),
    )
    assert [turns.take(one, runs) for one in (north, south, north)] == [None] * 3
    assert turns.take(turn("north", "4"), runs) == turns.take(timed, runs) == north
    runs.ended = {"1", "2"}
    assert turns.take(timed, runs) is None
    assert turns.take(turn("north", "4"), runs) == timed


def test_groups_that_run_together_fit_in_memory_together(monkeypatch):
    monkeypatch.setenv("NODEBENCH_SLOTS", "4")
    monkeypatch.setenv("NODEBENCH_MEMORY_GB", "12")
    running, seen = [], []

    def group(gigabytes):
        with turns.slots_for(gigabytes * GB):
            running.append(gigabytes)
            seen.append(list(running))
            time.sleep(0.02)
            running.remove(gigabytes)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(group, [1, 7, 1, 12, 1, 1, 1, 6]))
    assert max(map(sum, seen)) <= 12
    assert max(map(len, seen)) <= 4
    with turns.slots_for(GB) as small, turns.slots_for(7 * GB) as large:
        assert (small, large) == (1, 3)


@pytest.mark.parametrize(
    ("shared", "remedy"), [("NODEBENCH_STORE", "NODEBENCH_TRACKING_URI"), ("UNRELATED", "NODEBENCH_STORE")]
)
def test_a_worker_with_a_store_or_an_mlflow_of_its_own_is_told_so(shared, remedy, tmp_path, monkeypatch):
    monkeypatch.setenv(shared, str(tmp_path / "shared"))
    marks = places.here()
    places.require(marks)
    monkeypatch.setenv("NODEBENCH_HOME", str(tmp_path / "another worker"))
    places.here()
    with pytest.raises(NodebenchError, match=remedy):
        places.require(marks)
