"""Running trials: fit or restore, evaluate, and measure."""

import importlib
import traceback
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from nodebench.errors import NodebenchError
from nodebench.graph import Dataset, Graph
from nodebench.kernels import threads
from nodebench.methods import Diverged, Fitted, Method
from nodebench.methods.clock import Clock
from nodebench.methods.contract import Curves
from nodebench.study.judge.results import Outcome, Status
from nodebench.study.plan.trial import Trial
from nodebench.study.records import fits
from nodebench.study.run.meter import Meter


class Executor:
    """Runs one group's trials, in order."""

    def __init__(self, dataset: Dataset, meter: Meter, not_before: float = 0.0) -> None:
        self.dataset, self.meter, self.not_before = dataset, meter, not_before
        self._graph_digest = ""
        self._imported: set[str] = set()

    def run(self, trial: Trial, thread_count: int = 1) -> Outcome:
        try:
            return self._run(trial, thread_count)
        except Diverged as error:
            return Outcome(Status.DIVERGED, str(error), curves=_plain(error.curves))
        except NodebenchError as error:
            return Outcome(Status.FAILED, str(error))
        # A method's bug must not stop the others.
        except Exception as error:
            return Outcome(Status.FAILED, f"{type(error).__name__}: {error}\n\n{traceback.format_exc()}")
        finally:
            self.meter.stop()

    def _run(self, trial: Trial, thread_count: int) -> Outcome:
        method, protocol = trial.configured(), trial.protocol
        graph = method.readable(protocol.training_graph(self.dataset))
        self._settle({*method.preloads, *protocol.preloads}, graph)
        tables, fit_seconds, query_seconds = [], [], []
        details = defaultdict(list)
        with threads.limit(thread_count):
            self.meter.start()
            for step, (fitted, cost) in enumerate(self._fits(trial, method, graph), start=1):
                with Clock() as clock:
                    tables.append(protocol.evaluate(self.dataset, fitted).assign(step=step))
                fit_seconds.append(cost.seconds)
                query_seconds.append(clock.seconds)
                for name, table in protocol.details(self.dataset, graph, fitted).items():
                    details[name].append(table.assign(step=step))
        return Outcome(
            Status.FINISHED,
            table=pd.concat(tables, ignore_index=True),
            fit_seconds=tuple(fit_seconds),
            query_seconds=tuple(query_seconds),
            peak_mb=max(cost.peak_mb, self.meter.peak_mb()),
            curves=cost.curves,
            details={name: pd.concat(steps, ignore_index=True) for name, steps in details.items()},
        )

    def _settle(self, modules: set[str], graph: Graph) -> None:
        """Do what is not the trial's to pay for. Work shared on one graph stays above the baseline."""
        if modules <= self._imported and graph.digest == self._graph_digest:
            return
        for module in modules:
            importlib.import_module(module)
        self._imported |= modules
        self._graph_digest = graph.digest
        self.meter.set_baseline()

    def _fits(self, trial: Trial, method: Method, graph: Graph) -> Iterator[tuple[Fitted, fits.Cost]]:
        storable = trial.stores_fit()
        stored = fits.load(trial.fit_key(graph)) if storable else None
        if stored and stored[1].created >= self.not_before:
            yield method.restore(graph, stored[0]), stored[1]
            return
        with Clock() as clock:
            steps = (
                method.fit_steps(graph, trial.seed) if trial.steps else iter([method.fit(graph, trial.seed)])
            )
            fitted = next(steps, None)
        while fitted is not None:
            cost = fits.Cost(clock.seconds, self.meter.peak_mb(), _plain(fitted.curves))
            if storable and (arrays := fitted.arrays()):
                fits.save(trial.fit_key(graph), arrays, cost)
            yield fitted, cost
            with clock:
                del fitted
                fitted = next(steps, None)


def _plain(curves: Curves) -> Curves:
    return {name: [float(value) for value in values] for name, values in curves.items()}
