"""Commands that ask one graph one question, with no server and no MLflow."""

import json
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


def inspect(
    graph: GraphArgument,
    reading: Reading,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show what was read and cleaned."""
    from nodebench import datasets

    summary = datasets.load(graph, **reading.given()).summary
    print(json.dumps(summary, indent=2, ensure_ascii=False) if as_json else output.describe(summary))


def similar(
    graph: GraphArgument,
    method: MethodOption,
    reading: Reading,
    node: Annotated[
        list[str] | None, Option(metavar="ID", help="Repeat for several. Default: every node.")
    ] = None,
    side: Annotated[
        str | None,
        Option(metavar="source|target", help="In a user-item graph, ask about users only, or items only."),
    ] = None,
    top: Annotated[int, Option(min=1, help="Neighbours per node.")] = 10,
    new_links: Annotated[
        bool, Option("--new-links", help="Rank likely links; leave out existing ones.")
    ] = False,
    out: OutOption = None,
    param: ParamOption = None,
    seed: SeedOption = None,
    threads: ThreadsOption = None,
) -> None:
    """List each node's most similar nodes, as CSV."""
    from nodebench import queries

    chosen, read = queries.choose(method, parse_params(param)), reading.dataset(graph).graph
    nodes = queries.require_nodes(read, node or None, side)
    queries.require_answer(chosen, read, new_links=new_links)
    with queries.fitting(chosen, read, seed, threads) as fitted:
        output.write(queries.neighbors(fitted, read, nodes, top, new_links=new_links), out)


def score(
    graph: GraphArgument,
    method: MethodOption,
    pairs: Annotated[str, Option(help="A file of source,target rows.")],
    reading: Reading,
    out: OutOption = None,
    param: ParamOption = None,
    seed: SeedOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Score pairs of nodes as links, as CSV."""
    from nodebench import datasets, queries

    chosen, read = queries.choose(method, parse_params(param)), reading.dataset(graph).graph
    queries.require_answer(chosen, read, new_links=True)
    sources, targets = datasets.read_pairs(pairs, read)
    with queries.fitting(chosen, read, seed, threads) as fitted:
        output.write(queries.pair_scores(fitted, read, sources, targets), out)


def embed(
    graph: GraphArgument,
    method: MethodOption,
    out: Annotated[str, Option(help="word2vec text, or Parquet if it ends in .parquet; a path or s3://.")],
    reading: Reading,
    param: ParamOption = None,
    seed: SeedOption = None,
    threads: ThreadsOption = None,
) -> None:
    """Write a vector for each node."""
    from nodebench import queries, tables, vector_files

    chosen, read = queries.choose(method, parse_params(param), vectors=True), reading.dataset(graph).graph
    vector_files.check_writable(read, out)
    with queries.fitting(chosen, read, seed, threads) as fitted:
        assert fitted.vectors is not None
        tables.save(out, vector_files.encode(read, fitted.vectors, out))
    output.say(f"Wrote {read.node_count:,} vectors of {fitted.vectors.shape[1]} numbers to {out}.")
