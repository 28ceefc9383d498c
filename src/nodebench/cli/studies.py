"""Commands that benchmark a graph without servers."""

import time
from typing import Annotated

from typer import Exit, Option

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
        output.show_plan(steps.preview(datasets.load(graph, name=name, **reading.given()), options, name))
        return
    request = local.submit(graph, reading.given(), options, name, accept_changes, started)
    output.say(f"{request.dataset}: {output.describe(versions.history(request.dataset)[-1].summary)}")
    progress = TerminalProgress()
    with progress.bar:
        done = local.run(request, progress, workers=threads, out=out, publish=publish)
    if not progress.done and not options.budget:
        output.say("Every trial was already done.")
    print(*done.record.verdict, sep="\n")
    for line in (*done.ending, f"Report: {out.rstrip('/')}/report.html"):
        output.say(line)
    raise Exit(INTERRUPTED if done.state.stopped_early else 1 if done.record.failures else 0)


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


def split(graph: GraphArgument, out: OutOption, studying: Studying, reading: Reading) -> None:
    """Export a study's training graphs, to fit vectors on them elsewhere."""
    from nodebench import datasets
    from nodebench.pipeline import training_graphs as exports

    written = exports.training_graphs(datasets.load(graph, **reading.given()), studying.options(), out)
    print(*written, sep="\n")
    output.say(f"Save each graph's vectors beside it, as .vec or .parquet; then run with --methods +{out}")
