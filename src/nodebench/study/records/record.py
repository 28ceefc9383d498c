"""A finished study, as it is written once and read by every view."""

from datetime import datetime
from math import isfinite, nan
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from nodebench.addresses import mlflow_runs
from nodebench.digests import digest

FORMAT = 2
RECORD, REPORT, RESULTS = "record.json", "report.html", "results.csv"
ONE_OFF = ("force", "main")
"""Options that hold for one run, and are not repeated."""


class Stored(BaseModel):
    # JSON has no NaN, so a figure that is missing is written as the text "NaN".
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Figure(Stored):
    """A test figure and its 95% interval."""

    value: float
    low: float
    high: float


class EntryRecord(Stored):
    """An entry at its chosen setting. Without a result it has no figures, and `message` says why."""

    label: str
    method: str
    family: str = ""
    status: str
    message: str = ""
    params: dict[str, Any] = {}
    swept: list[str] = []
    validation: float = nan
    test: dict[str, Figure] = {}
    seconds: float = nan
    peak_mb: float = nan
    curves: dict[str, dict[int, float]] = {}
    """For `dim` and `iterations`: the score that chose the setting, at each value."""
    run_ids: list[str] = []
    """The trials behind the test figures."""


class VerdictRecord(Stored):
    task: str
    protocol_name: str
    protocol_version: int
    metric: str
    leading: bool = True
    """False where another training share speaks for this one."""
    entries: list[EntryRecord]
    """In the order that chose the winner."""
    beats_chance: bool = True
    """Whether the first entry does. If not, there is no winner."""
    tied: list[str] = []
    too_few: bool = False
    beats_baselines: bool | None = None
    """None if no baseline gave a result."""
    sentences: list[str] = []
    winner_summary: str = ""
    """What the winner's method is, in one line."""

    @property
    def finished(self) -> list[EntryRecord]:
        return [entry for entry in self.entries if entry.test]

    @property
    def winner(self) -> EntryRecord | None:
        return next(iter(self.finished), None) if self.beats_chance else None

    def is_comparable(self, other: VerdictRecord) -> bool:
        """Whether figures of the same name were measured in the same way."""
        mine = (self.task, self.protocol_name, self.protocol_version)
        return mine == (other.task, other.protocol_name, other.protocol_version)


class Publication(Stored):
    """What became of a task's model."""

    task: str
    model: str
    version: str = ""
    """The winner's version, if it was registered."""
    champion_version: str = ""
    champion_method: str = ""
    champion_digest: str = ""
    """The dataset version that the champion answers for."""
    defended: bool = False
    """Whether the champion beat this study's winner."""
    sentence: str
    failed: bool = False

    @property
    def is_champion(self) -> bool:
        return bool(self.version) and self.version == self.champion_version


class StudyRecord(Stored):
    format: int = FORMAT
    dataset: str
    id: str = Field(pattern=r"^[0-9a-f]+$")
    created: datetime
    digest: str
    """The dataset's version."""
    suite: str
    request: dict[str, Any]
    """Plain JSON, so that the record opens whatever becomes of the options."""
    shipped_suite: bool = False
    paper: bool = False
    verdicts: list[VerdictRecord]
    publications: list[Publication] = []
    warnings: list[str] = []
    notes: list[str] = []
    failures: list[str] = []
    cut_short: bool = False
    side_reason: str = ""
    """Why it was kept as a side study. Empty if it became the main one."""
    compared_with: str = ""
    """The study that its report's Changes start from."""
    graph_digest: str = ""
    fit_keys: list[str] = []
    folder: str
    experiment_id: str = ""
    run_id: str = ""
    """The run that holds its report in MLflow."""

    @property
    def report_key(self) -> str:
        return f"{self.folder}/{REPORT}"

    @property
    def results_key(self) -> str:
        return f"{self.folder}/{RESULTS}"

    @property
    def url(self) -> str:
        """The report in MLflow."""
        return mlflow_runs(self.experiment_id, self.run_id, "artifacts", REPORT) if self.run_id else ""

    @property
    def complete(self) -> bool:
        return not self.failures and not self.cut_short

    @property
    def leading(self) -> list[VerdictRecord]:
        return [verdict for verdict in self.verdicts if verdict.leading]

    @property
    def decisive(self) -> dict[str, VerdictRecord]:
        """By task, the verdict that decides what is handed over: the first that has results."""
        decided = [verdict for verdict in self.leading if verdict.finished]
        tasks = dict.fromkeys(verdict.task for verdict in decided)
        return {task: next(verdict for verdict in decided if verdict.task == task) for task in tasks}

    @property
    def verdict(self) -> list[str]:
        """The verdicts as the terminal shows them."""
        lines = []
        for verdict in self.leading:
            lines.append(f"{verdict.task} ({verdict.protocol_name})")
            lines += [f"  {sentence}" for sentence in verdict.sentences]
        return [*lines, *self.warnings, *self.notes]

    @property
    def published(self) -> list[str]:
        if self.paper:
            return ["Nothing is published from this suite, since it selects on the reported data."]
        lines = [publication.sentence for publication in self.publications]
        if model := next((each.model for each in self.publications if each.champion_version), None):
            lines.append(
                f'To use a champion: nodebench serve {model}, or nodebench.load_model("{model}") in Python.'
            )
        return lines

    @property
    def content(self) -> str:
        """Equal for two studies that asked, found and published the same."""
        options = {name: value for name, value in self.request["options"].items() if name not in ONE_OFF}
        found = {"digest", "verdicts", "publications", "warnings", "notes", "failures", "cut_short"}
        return digest(options, self.model_dump_json(include=found))

    def publication(self, task: str) -> Publication | None:
        return next((each for each in self.publications if each.task == task), None)

    def winners(self) -> dict[str, dict[str, Any]]:
        """Each task's winner as plain JSON. A task in which nothing beats chance has none."""
        winners = {}
        for task, verdict in self.decisive.items():
            winner, publication = verdict.winner, self.publication(task)
            if winner is None:
                continue
            figure = winner.test[verdict.metric].model_dump()
            registered = publication if publication and publication.version else None
            winners[task] = {
                "method": winner.label,
                "params": winner.params,
                "protocol": verdict.protocol_name,
                "metric": verdict.metric,
                **{name: value if isfinite(value) else None for name, value in figure.items()},
                "model": registered and registered.model,
                "version": registered and registered.version,
                "champion": bool(registered and registered.is_champion),
            }
        return winners
