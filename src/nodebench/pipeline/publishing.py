"""Registering each task's winner, and deciding whether it becomes the champion."""

import json
import time
from dataclasses import dataclass

from nodebench import tasks
from nodebench.datasets import versions
from nodebench.digests import digest
from nodebench.errors import NodebenchError
from nodebench.pipeline.state import StudyState
from nodebench.serving import packaging
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.verdict import Verdict, leading, not_worse
from nodebench.study.plan import attachments
from nodebench.study.plan.request import Request
from nodebench.study.plan.trial import Trial
from nodebench.study.records.record import Publication, StudyRecord
from nodebench.tracking import client, models
from nodebench.tracking.models import Published

REPORT_SECONDS = 10
"""Kept back from a budget for the record and the report."""


def publications(state: StudyState) -> list[Publication]:
    """What became of each task's model. Of several verdicts in a task, the first with a winner counts."""
    decisive: dict[str, Verdict] = {}
    for verdict in leading(state.verdicts):
        if verdict.winner:
            decisive.setdefault(verdict.task, verdict)
    return [_Succession(state, verdict).settle() for verdict in decisive.values()]


def link_to_report(record: StudyRecord) -> None:
    """A version links to the report of the latest study that published it."""
    for publication in record.publications:
        measured = {publication.version, publication.champion_version if publication.defended else ""}
        for version in measured - {""}:
            if client().get_model_version(publication.model, version).tags.get("study") != record.id:
                client().set_model_version_tag(publication.model, version, "report", record.url)
                client().update_model_version(publication.model, version, f"[The report]({record.url})")
                client().set_model_version_tag(publication.model, version, "study", record.id)


def is_older(dataset: str, first: str, second: str) -> bool:
    """Whether the first of two versions was last seen before the second."""
    places = {version.digest: place for place, version in enumerate(versions.history(dataset))}
    return first in places and second in places and places[first] < places[second]


def _list_seconds(request: Request) -> float:
    """What a model may spend on storing its lists: under a budget, one task's share of the time left."""
    share = (request.deadline - time.time() - REPORT_SECONDS) / len(tasks.names())
    return min(packaging.LIST_SECONDS, max(0.0, share))


@dataclass
class _Succession:
    """One task's challenger against its champion. A champion loses only to a finished comparison."""

    state: StudyState
    verdict: Verdict
    challenger: Published | None = None
    defended: bool = False

    @property
    def name(self) -> str:
        return models.model_name(self.state.request.dataset, self.verdict.task)

    def settle(self) -> Publication:
        try:
            sentence, failed = self._contest(), False
        # A method's bug must not cost the study its record, or the other tasks their models.
        except Exception as error:
            sentence, failed = f"{self.name} could not be published: {type(error).__name__}: {error}", True
        champion = models.champion(self.name)
        if champion and not models.is_whole(champion):
            sentence += f" The files of the champion, version {champion.version}, are gone."
            champion = None
        return Publication(
            task=self.verdict.task,
            model=self.name,
            version=self.challenger.version if self.challenger else "",
            champion_version=champion.version if champion else "",
            champion_method=champion.tags.get("method", "") if champion else "",
            champion_digest=champion.tags.get("dataset_digest", "") if champion else "",
            defended=self.defended,
            sentence=sentence,
            failed=failed,
        )

    def _contest(self) -> str:
        request, winner, champion = self.state.request, self.verdict.winner, models.champion(self.name)
        if winner is None or not self.verdict.publishable:
            stays = f" The champion stays version {champion.version}." if champion else ""
            return f"Nothing is published as {self.name}, since no method beats chance.{stays}"
        trial = self.state.winning_trial(self.verdict)
        self.challenger = challenger = self._register(trial, winner)
        crowned = f"models:/{self.name}@champion is version {challenger.version} ({winner.label})."
        registered = f"{self.name} version {challenger.version} ({winner.label}) is registered, but"
        if champion and is_older(request.dataset, request.digest, champion.tags.get("dataset_digest", "")):
            return f"{registered} the champion stays version {champion.version}, which has a newer graph."
        is_rival = champion and (champion.reference, champion.params) != (trial.reference, trial.params)
        if champion and is_rival and (reason := self._defence(champion, winner)):
            return f"{registered} {reason}"
        models.crown(self.name, challenger)
        return crowned

    def _defence(self, champion: Published, winner: EntryResult) -> str:
        """Why the champion keeps its place, or nothing if it has lost. If it wins, it is fitted on this version."""
        try:
            trial, holder = self._measure(champion)
        except NodebenchError as error:
            return self._undecided(champion, str(error))
        if not holder.finished or holder.message:
            return self._undecided(champion, holder.message.partition("\n")[0])
        if not_worse(winner, holder):
            return ""
        kept = self._register(trial, holder)
        models.crown(self.name, kept)
        self.defended = True
        return (
            f"{holder.method} does better here ({holder.score.value:.3f} against {winner.score.value:.3f}) and "
            f"stays the champion, as version {kept.version}, fitted on this graph."
        )

    def _undecided(self, champion: Published, cause: str) -> str:
        if not models.is_whole(champion):
            return ""
        is_current = champion.tags.get("dataset_digest") == self.state.request.digest
        graph = "" if is_current else " It still answers for an earlier graph."
        return (
            f"the champion stays version {champion.version}, since it could not be compared. {cause}{graph} "
            "To replace it anyway, move the alias `champion` in MLflow."
        )

    def _measure(self, champion: Published) -> tuple[Trial, EntryResult]:
        """The champion's method and settings on this study's cases. Its earlier figures count for nothing."""
        if not champion.reference:
            raise NodebenchError("It was not published by nodebench.")
        fields = attachments.find(champion.reference, self.verdict.task).model_fields
        # A later release of the method may have dropped a parameter.
        params = {name: value for name, value in champion.params.items() if name in fields}
        return self.state.contender(self.verdict, champion.reference, params)

    def _register(self, trial: Trial, result: EntryResult) -> Published:
        state, verdict = self.state, self.verdict
        version = state.request.digest
        key = digest(trial.fit_key(state.dataset.graph), version, verdict.task, packaging.FORMAT)
        published = models.find(self.name, key) or packaging.register(
            state.trial_log.experiment,
            self.name,
            trial,
            state.dataset,
            key=key,
            dataset_digest=version,
            list_seconds=_list_seconds(state.request),
        )
        scores = {
            "metric": verdict.metric,
            "score": repr(result.score.value),
            "interval": json.dumps([round(result.score.low, 4), round(result.score.high, 4)]),
            "protocol": verdict.protocol_name,
        }
        for tag, value in scores.items() - published.tags.items():
            client().set_model_version_tag(self.name, published.version, tag, value)
        return published
