"""Running groups without Airflow: one worker per core, and no more at once than fit in memory together."""

import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from nodebench import resources
from nodebench.study.plan.costs import Costs
from nodebench.study.run.budget import run_group
from nodebench.study.run.groups import Group
from nodebench.study.run.progress import Progress
from nodebench.study.run.runner import Runner
from nodebench.study.run.supervisor import Supervisor
from nodebench.tracking.trials import TrialLog


class Admission:
    """Hands out the first waiting group that fits in the free slots."""

    def __init__(self, groups: Sequence[Group], slots: int) -> None:
        self._waiting, self._slots, self._free = list(groups), slots, slots
        self._running = 0
        self._changed = threading.Condition()

    def _needs(self, group: Group) -> int:
        return resources.slots_for(group.memory, self._slots)

    def take(self) -> Group | None:
        with self._changed:
            while self._waiting:
                for position, group in enumerate(self._waiting):
                    if self._needs(group) <= self._free:
                        self._free -= self._needs(group)
                        self._running += 1
                        return self._waiting.pop(position)
                self._changed.wait()
        return None

    def release(self, group: Group) -> None:
        with self._changed:
            self._free += self._needs(group)
            self._running -= 1
            self._changed.notify_all()

    def idle_cores(self) -> int:
        """Each running group's share of the cores that no waiting group can take."""
        with self._changed:
            if any(self._needs(group) <= self._free for group in self._waiting):
                return 0
            return (self._slots - self._running) // max(self._running, 1)

    def close(self) -> None:
        with self._changed:
            self._waiting.clear()
            self._changed.notify_all()


def run_groups(
    groups: Sequence[Group], trial_log: TrialLog, costs: Costs, workers: int, progress: Progress
) -> None:
    resources.release_memory()  # reading a large file leaves much behind
    admission = Admission(groups, workers)
    supervisors = [Supervisor() for _ in groups[:workers]]

    def work(supervisor: Supervisor) -> None:
        runner = Runner(trial_log, supervisor, costs, progress, idle_cores=admission.idle_cores)
        with supervisor:
            while group := admission.take():
                try:
                    run_group(group, runner)
                finally:
                    admission.release(group)

    with ThreadPoolExecutor(workers) as pool:
        try:
            ended, _ = wait([pool.submit(work, one) for one in supervisors], return_when=FIRST_EXCEPTION)
            for future in ended:
                future.result()
        finally:
            admission.close()
            for supervisor in supervisors:
                supervisor.cancel()
