"""The command that predicts labels."""

from typing import Annotated

from typer import Option

from nodebench.cli import output
from nodebench.cli.options import (
    GraphArgument,
    MethodOption,
    OutOption,
    ParamOption,
    SeedOption,
    ThreadsOption,
    parse_params,
)
from nodebench.cli.reading import Reading


def classify(
    graph: GraphArgument,
    reading: Reading,
    method: MethodOption = "stack",
    node: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Repeat for several. Default: every node without a label."),
    ] = None,
    top: Annotated[
        int | None,
        Option(
            min=1,
            help="Labels per node. Default: the likeliest, or all likely ones where nodes have several.",
        ),
    ] = None,
    out: OutOption = None,
    param: ParamOption = None,
    seed: SeedOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Predict nodes' labels from the known ones, as CSV."""
    from nodebench.tasks.classify import predicting

    chosen, dataset = predicting.choose(method, parse_params(param)), reading.dataset(graph)
    columns = predicting.predict(dataset, chosen, node or None, top, seed, threads)
    if not len(columns["node"]):
        output.say("Every node has a label already. Name the nodes to predict with --node.")
    output.write(columns, out)
