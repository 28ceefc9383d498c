"""Commands that read and tidy what earlier studies left."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, confirm

from nodebench.cli import output
from nodebench.errors import NodebenchError

if TYPE_CHECKING:
    from nodebench.pipeline.cleanup import Cleanup
    from nodebench.study.records.record import StudyRecord

YesOption = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
DryRunOption = Annotated[bool, Option("--dry-run", help="Show what would go; delete nothing.")]


def report(
    dataset: Annotated[str | None, Argument(help="Default: the report across all datasets.")] = None,
    study: Annotated[str | None, Option(metavar="ID", help="Default: the dataset's main study.")] = None,
    suite: Annotated[str | None, Option(help="Take the latest study with this suite.")] = None,
    listing: Annotated[bool, Option("--history", help="List the studies; write nothing.")] = False,
    main: Annotated[bool, Option("--main", help="Make this study the dataset's main one.")] = False,
    out: Annotated[str, Option(metavar="DIR", help="The folder to write to.")] = "nodebench-out",
) -> None:
    """Write a dataset's report or the one across datasets, or list earlier studies."""
    from nodebench import tables
    from nodebench.pipeline import history

    if not dataset and (study or main):
        raise NodebenchError("Name the dataset whose study you mean.")
    if not dataset and not history.datasets():
        raise NodebenchError("There is no report yet. `nodebench run` makes one.")
    if listing:
        _show_history([history.find(dataset).dataset] if dataset else history.datasets())
    elif dataset:
        record = history.find(dataset, study, suite)
        if main:
            history.make_main(dataset, record.id)
            output.say(f"Study {record.id} is now the main study of {dataset}, which `refresh` repeats.")
        history.copy_report(record, out)
        print(*record.verdict, sep="\n")
        if stale := history.staleness(dataset):
            output.say(f"The main study is stale. {stale.reason}")
        output.say(f"Report: {out.rstrip('/')}/report.html")
    else:
        tables.save(page := f"{out.rstrip('/')}/overview.html", history.overview_html().encode())
        output.say(f"Report: {page}")


def _show_history(names: list[str]) -> None:
    from nodebench.pipeline import history
    from nodebench.report.wording import moment

    def row(record: StudyRecord, is_main: bool) -> tuple[str, ...]:
        role = "main" if is_main else "side" if record.side_reason else "earlier"
        winners = ", ".join(f"{task}: {winner['method']}" for task, winner in record.winners().items())
        return (
            record.dataset,
            record.id,
            role,
            moment(record.created),
            record.suite,
            record.digest[:12],
            winners,
        )

    rows = []
    for name in names:
        main_id = history.find(name).id
        rows += [row(record, record.id == main_id) for record in history.studies(name)]
    print(output.table(("dataset", "study", "role", "finished", "suite", "version", "winners"), rows))


def remove(
    dataset: Annotated[str, Argument(help="The dataset's name.")],
    models: Annotated[bool, Option("--models", help="Delete its published models too.")] = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Forget a dataset, with its versions, studies and trials. Your own files stay."""
    from nodebench.pipeline import cleanup

    with cleanup.removal(dataset, with_models=models) as found:
        _carry_out(found, dry_run, yes)


def gc(
    history: Annotated[
        bool, Option("--history", help="Also delete earlier dataset versions, with their studies and models.")
    ] = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Free the space that earlier dataset versions' fits and trials take. Champions are never touched."""
    from nodebench.pipeline import cleanup

    with cleanup.garbage(with_history=history) as found:
        _carry_out(found, dry_run, yes)


def _carry_out(found: Cleanup, dry_run: bool, yes: bool) -> None:
    from nodebench.pipeline.cleanup import megabytes

    for line in found.lines():
        print(line)
    if not found.items:
        print("There is nothing to free.")
    elif dry_run:
        print(f"This would free {megabytes(found.size)}.")
    else:
        if sys.stdin.isatty() and not yes:
            confirm(f"Delete these, and free {megabytes(found.size)}?", abort=True, err=True)
        found.run()
        print(f"Freed {megabytes(found.size)}.")
