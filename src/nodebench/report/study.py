"""The report of one study: which sections it has, and in what order."""

from collections.abc import Iterator

from nodebench import tasks
from nodebench.blocks import Block, Section
from nodebench.graph import Dataset
from nodebench.report import page
from nodebench.report.results import Verdicts, as_record, verdicts_of
from nodebench.report.sections import (
    ablations,
    autoencoders,
    changes,
    cost,
    dataset,
    optimisers,
    papers,
    pictures,
    problems,
    ranking,
    shares,
    summary,
    sweeps,
)
from nodebench.report.wording import mlflow_link, moment
from nodebench.study.judge.results import Study
from nodebench.study.judge.verdict import Verdict, leading
from nodebench.study.records.record import StudyRecord


def render(study: Study, previous: Study | None = None, verdicts: Verdicts | None = None) -> str:
    """One HTML page, for a study that has no stored record. Its Changes start from `previous`."""
    verdicts = verdicts_of(study, verdicts)
    earlier = as_record(previous) if previous else None
    return render_record(
        study, verdicts, as_record(study, verdicts), earlier, previous.dataset if previous else None
    )


def render_record(
    study: Study,
    verdicts: Verdicts,
    record: StudyRecord,
    earlier: StudyRecord | None,
    earlier_dataset: Dataset | None,
) -> str:
    """The verdict and Changes come from the records, and the details from the study's trials."""
    shown = leading(verdicts)
    sections = [summary.section(study, record)]
    if earlier is not None:
        sections.append(changes.section(record, study.dataset, earlier, earlier_dataset))
    sections.append(dataset.section(study))
    for verdict in shown:
        blocks = list(_task_blocks(study, verdict, verdicts))
        sections.append(
            Section(summary.anchor(verdict), summary.title(verdict, shown), blocks, ranking.lead(verdict))
        )
    sections += [pictures.section(study, shown), optimisers.section(study), problems.section(study)]
    subtitle = [dataset.one_line(study), f"{study.suite} suite", moment(record.created), f"study {record.id}"]
    return page.html(study.name, subtitle, sections, mlflow_link(study.experiment_id, study=record.id))


def _task_blocks(study: Study, verdict: Verdict, verdicts: Verdicts) -> Iterator[Block | None]:
    yield ranking.table(study, verdict)
    if verdict.winner is None:
        return
    alike = shares.across(verdict, verdicts)
    yield ranking.every_metric(verdict)
    yield ablations.table(verdict)
    yield papers.improvements(verdict)
    yield papers.beside_published(study, verdict)
    yield cost.figure(verdict)
    yield cost.by_family(verdict)
    yield from sweeps.blocks(verdict)
    yield from shares.blocks(alike)
    yield from autoencoders.against_sdne(verdict, alike)
    yield from tasks.find(verdict.task).blocks(study.dataset, verdict.scored)
