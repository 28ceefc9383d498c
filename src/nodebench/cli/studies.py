"""Commands that benchmark a graph without servers, and read what was benchmarked."""

import time
from typing import Annotated

from typer import Argument, Exit, Option

from nodebench.cli import output
from nodebench.cli.options import (
    AcceptChangesOption,
    DryRunOption,
    GraphArgument,
    NameOption,
    Studying,
    ThreadsOption,
)
from nodebench.cli.reading import Reading
from nodebench.errors import NodebenchError

OutOption = Annotated[str, Option(metavar="DIR", help="The folder to write to.")]
DEFAULT_OUT = "nodebench-out"
INTERRUPTED = 130


def run(
    graph: GraphArgument,
    studying: Studying,
    reading: Reading,
    out: OutOption = DEFAULT_OUT,
    name: NameOption = None,
    threads: ThreadsOption = None,
    publish: Annotated[bool, Option(help="Register each task's winner as an MLflow model.")] = True,
    accept_changes: AcceptChangesOption = False,
    dry_run: DryRunOption = False,
) -> None:
    """Benchmark a graph without servers; write report.html and results.csv."""
    started = time.time()
    from nodebench import datasets
    from nodebench.cli.progress import TerminalProgress
    from nodebench.datasets import versions
    from nodebench.pipeline import local, steps

    options = studying.options()
    if dry_run:
        output.show_plan(steps.preview(datasets.load(graph, **reading.given()), options, name))
        return
    request = local.submit(graph, reading.given(), options, name, accept_changes, started)
    output.say(f"{request.dataset}: {output.describe(versions.history(request.dataset)[-1].summary)}")
    progress = TerminalProgress()
    with progress.bar:
        done = local.run(request, progress, workers=threads, out=out, publish=publish)
    if not progress.done and not options.budget:
        output.say("Every trial was already done.")
    print(*done.finished.verdict, sep="\n")
    for line in (*done.published, *done.finished.failures, f"Report: {out.rstrip('/')}/report.html"):
        output.say(line)
    raise Exit(INTERRUPTED if done.state.stopped_early else 1 if done.finished.failures else 0)


def add(
    graph: GraphArgument,
    reading: Reading,
    name: NameOption = None,
    accept_changes: AcceptChangesOption = False,
) -> None:
    """Validate and register a dataset, for backfills and scheduled runs."""
    from nodebench.datasets import versions
    from nodebench.pipeline import steps

    source = versions.source_of(graph, **reading.given())
    version = steps.ingest(source, name, accept_changes)
    versions.register(source, version.name)
    output.say(output.describe(version.summary))
    print(version.name)


def report(
    dataset: Annotated[str | None, Argument(help="Default: the report across all datasets.")] = None,
    suite: Annotated[str | None, Option(help="Default: the suite that ran last.")] = None,
    out: OutOption = DEFAULT_OUT,
) -> None:
    """Write a dataset's latest report, or the one across datasets."""
    from nodebench import tables
    from nodebench.pipeline import local, steps
    from nodebench.store import open_store

    stored = steps.reports()
    found = [one for one in stored if dataset in (None, one.dataset) and suite in (None, one.suite)]
    if not found:
        known = ", ".join(f"{one.dataset} ({one.suite})" for one in stored) or "none"
        raise NodebenchError(f"There is no such report. `nodebench run` makes one; made so far: {known}.")
    if dataset:
        local.copy_report(found[0], out)
        print(*found[0].verdict, sep="\n")
        output.say(f"Report: {out}/report.html")
    else:
        tables.save(f"{out}/overview.html", open_store().read(steps.overview()))
        output.say(f"Report: {out}/overview.html")


def split(graph: GraphArgument, out: OutOption, studying: Studying, reading: Reading) -> None:
    """Export a study's training graphs, to fit vectors on them elsewhere."""
    from nodebench import datasets
    from nodebench.pipeline import training_graphs as exports

    written = exports.training_graphs(datasets.load(graph, **reading.given()), studying.options(), out)
    print(*written, sep="\n")
    output.say(f"Save each graph's vectors beside it, as .vec or .parquet; then run with --methods +{out}")
