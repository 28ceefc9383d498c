"""A request's dataset, plan and results, each read once."""

from functools import cached_property

import numpy as np

from nodebench.datasets import versions
from nodebench.graph import Dataset
from nodebench.pipeline import Stage, assembly
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict, decide
from nodebench.study.plan.planner import make_plan
from nodebench.study.plan.request import Request
from nodebench.study.plan.trial import EntryPlan
from nodebench.study.records import fits
from nodebench.study.run.groups import Group, make_groups
from nodebench.tracking.trials import TrialLog


class StudyState:
    """`entries`, `study` and `verdicts` are fixed at first use, so ask for them after the trials before them."""

    def __init__(self, request: Request, dataset: Dataset | None = None) -> None:
        self.request = request
        self.dataset = dataset or versions.open_dataset(request.digest)
        self.suite = request.options.loaded_suite()
        self.plan = make_plan(request.dataset, self.dataset, request.options)
        self.trial_log = TrialLog(request, self.dataset)

    @cached_property
    def entries(self) -> list[EntryPlan]:
        return assembly.extended(self.plan.entries, self.trial_log, self.suite)

    def groups(self, stage: Stage) -> list[Group]:
        entries = self.plan.entries
        if stage == "extension":
            entries = [
                new for old, new in zip(entries, self.entries, strict=True) if new.trials != old.trials
            ]
        return make_groups(self.request, self.dataset, entries, self.trial_log)

    @cached_property
    def study(self) -> Study:
        name, digest = self.request.dataset, self.request.digest
        return Study(
            name=name,
            dataset=self.dataset,
            suite=self.suite.name,
            contests=assembly.contests(self.entries, self.trial_log, self.suite),
            experiment_id=self.trial_log.experiment.id,
            summary=next(
                (one.summary for one in reversed(versions.history(name)) if one.digest == digest), {}
            ),
            notes=tuple(self.plan.notes),
            warnings=tuple(self.plan.warnings),
            vectors=self._vectors,
        )

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [decide(contest, self.dataset) for contest in self.study.contests]

    def _vectors(self, fit_key: str) -> np.ndarray | None:
        trials = (trial for entry in self.entries for trial in entry.trials if trial.protocol.shares_fit)
        trial = next((trial for trial in trials if trial.fit_key(self.dataset.graph) == fit_key), None)
        stored = trial and fits.load(fit_key)
        return trial.configured().restore(self.dataset.graph, stored[0]).vectors if trial and stored else None
