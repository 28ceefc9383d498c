"""A request's dataset, plan and results, each read once."""

from functools import cached_property

import numpy as np

from nodebench import tasks
from nodebench.datasets import versions
from nodebench.errors import NodebenchError
from nodebench.graph import Dataset
from nodebench.methods import registry
from nodebench.pipeline import STAGES, Stage, assembly
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Study
from nodebench.study.judge.selection import select
from nodebench.study.judge.verdict import Verdict, decide
from nodebench.study.plan import attachments, planner
from nodebench.study.plan.costs import Costs
from nodebench.study.plan.request import Request
from nodebench.study.plan.trial import EntryPlan, Trial
from nodebench.study.records import fits
from nodebench.study.run import budget
from nodebench.study.run.groups import Group, make_groups, sharing_cores
from nodebench.study.run.runner import Runner
from nodebench.study.run.supervisor import Supervisor
from nodebench.tracking.trials import TrialLog

STOPPED_EARLY = "The study was stopped early, so it compares only the trials that had finished."


class StudyState:
    """`entries`, `study` and `verdicts` are fixed at first use, so ask for them after the trials before them."""

    def __init__(
        self, request: Request, dataset: Dataset | None = None, *, stopped_early: bool = False
    ) -> None:
        self.request, self.stopped_early = request, stopped_early
        self.dataset = dataset or versions.open_dataset(request.digest)
        self.suite = request.options.loaded_suite()
        self.plan = planner.make_plan(request.dataset, self.dataset, request.options)
        self.trial_log = TrialLog(request, self.dataset)

    @cached_property
    def costs(self) -> Costs:
        return budget.corrected_costs(self.plan.entries, self.dataset, self.trial_log)

    @cached_property
    def entries(self) -> list[EntryPlan]:
        """The planned entries, with the settings that their results have led to."""
        if self.request.options.budget:
            return [budget.with_searched(entry) for entry in self.plan.entries]
        return assembly.extended(self.plan.entries, self.trial_log, self.suite)

    def groups(self, stage: Stage, cores: int) -> list[Group]:
        planned, is_first = self.plan.entries, stage == STAGES[0]
        if self.request.options.budget and is_first:
            groups = budget.first_looks(planned, self.trial_log, self.costs)
        elif self.request.options.budget:
            groups = budget.searches_of(planned, self.trial_log, self.costs, cores)
        elif is_first:
            groups = make_groups(planned, self.trial_log, self.costs)
        else:
            grown = [new for old, new in zip(planned, self.entries, strict=True) if new.trials != old.trials]
            groups = make_groups(grown, self.trial_log, self.costs)
        return sharing_cores(groups, cores)

    @property
    def _partial(self) -> bool:
        return self.stopped_early or self.request.options.budget is not None

    @cached_property
    def study(self) -> Study:
        name, digest = self.request.dataset, self.request.digest
        spent = (
            assembly.budget_notes(self.plan.entries, self.trial_log) if self.request.options.budget else ()
        )
        versions_alike = (one for one in reversed(versions.history(name)) if one.digest == digest)
        return Study(
            name=name,
            dataset=self.dataset,
            suite=self.suite.name,
            contests=assembly.contests(self.entries, self.trial_log, self.suite, partial=self._partial),
            experiment_id=self.trial_log.experiment.id,
            summary=next((version.summary for version in versions_alike), {}),
            notes=(*self.plan.notes, *spent),
            warnings=(*self.plan.warnings, *([STOPPED_EARLY] if self.stopped_early else [])),
            vectors=self._vectors,
        )

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [decide(contest, self.dataset) for contest in self.study.contests]

    def winning_trial(self, verdict: Verdict) -> Trial:
        """What to fit on all the data and publish."""
        assert verdict.winner
        first = self._entry_of(verdict).trials[0]
        return first.model_copy(update={"params": verdict.winner.params, "steps": None})

    def contender(self, verdict: Verdict, reference: str, params: dict) -> tuple[Trial, EntryResult]:
        """Any method at one setting, run and judged on the verdict's cases, with the trial that would publish it."""
        task, kind = tasks.find(verdict.task), attachments.find(reference, verdict.task)
        if reason := task.obstacle(kind, self.dataset):
            raise NodebenchError(f"{kind.name} cannot run here: {reason}.")
        method, rival = registry.configure(kind, params), self._entry_of(verdict)
        runs = self.plan.contests[rival.contest].runs(kind)
        trials = [Trial.of(reference, method, protocol, self.dataset, seed) for protocol, seed in runs]
        entry = rival.holding(trials).model_copy(update={"label": kind.name})
        with Supervisor() as supervisor:
            until = budget.defence_end(self.trial_log)
            Runner(self.trial_log, supervisor, self.costs, until=until).run_entries([entry])
        (contest,) = assembly.contests([entry], self.trial_log, self.suite)
        return trials[0], select(contest)[0]

    def _entry_of(self, verdict: Verdict) -> EntryPlan:
        place = ((verdict.task, verdict.protocol_name), verdict.ranked[0].label)
        return next(entry for entry in self.entries if (entry.contest, entry.label) == place)

    def _vectors(self, fit_key: str) -> np.ndarray | None:
        trials = (trial for entry in self.entries for trial in entry.trials if trial.protocol.shares_fit)
        trial = next((trial for trial in trials if trial.fit_key(self.dataset.graph) == fit_key), None)
        stored = trial and fits.load(fit_key)
        return trial.configured().restore(self.dataset.graph, stored[0]).vectors if trial and stored else None
