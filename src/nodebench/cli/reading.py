"""The options that say how to read a graph."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from nodebench.cli import output

if TYPE_CHECKING:
    from nodebench.graph import Dataset


def _column(what: str) -> Any:
    return Option(metavar="COLUMN", help=f"The {what} column, by name or by number from 1.")


@dataclass(frozen=True)
class Reading:
    """How to read the graph. None means not given."""

    labels: Annotated[
        str | None, Option(help="A file of node,label rows, or a folder with a file per label.")
    ] = None
    features: Annotated[
        str | None, Option(help="A table with a row per node, a graph file, or a .npy or .npz matrix.")
    ] = None
    feature_columns: Annotated[
        str | None, Option(metavar="A,B", help="The features' columns, or node attributes. Default: all.")
    ] = None
    directed: Annotated[
        bool | None, Option("--directed/--undirected", help="Default: as the file says, else undirected.")
    ] = None
    bipartite: Annotated[
        bool | None,
        Option("--bipartite/--no-bipartite", help="Sources and targets are different kinds of node."),
    ] = None
    source_column: Annotated[str | None, _column("source")] = None
    target_column: Annotated[str | None, _column("target")] = None
    weight_column: Annotated[str | None, _column("weight (or `none`)")] = None
    time_column: Annotated[str | None, _column("time (or `none`)")] = None
    min_weight: Annotated[float | None, Option(metavar="X", help="Leave out rows that weigh less.")] = None
    date_format: Annotated[str | None, Option(help="How dates are written, such as %d/%m/%Y.")] = None
    comments: Annotated[
        bool | None,
        Option("--comments/--no-comments", help="Whether rows that start with # or % are skipped."),
    ] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row names columns.")
    ] = None
    separator: Annotated[str | None, Option(help="One character, `tab` or `space`.")] = None
    encoding: Annotated[
        str | None, Option(help="Of text files that are not UTF-8 or UTF-16, such as cp1252.")
    ] = None
    sheet: Annotated[str | None, Option(help="The sheet, matrix or network in a file of several.")] = None
    table: Annotated[str | None, Option(help="The table of edges, where GRAPH is a database's URL.")] = None
    query: Annotated[str | None, Option(help="A SELECT that gives the edges, in place of --table.")] = None
    ids: Annotated[
        str | None,
        Option(help="In a graph file, `names` takes the nodes' names and `file` keeps its own ids."),
    ] = None
    label_column: Annotated[
        str | None,
        Option("--label-column", "--label-attribute", help="The labels' column, or node attribute."),
    ] = None
    label_side: Annotated[
        str | None, Option(help="In a user-item graph, whom labels and features describe: source or target.")
    ] = None
    label_separator: Annotated[str | None, Option(help="What stands between several labels in one cell.")] = (
        None
    )
    node_split: Annotated[
        list[str] | None, Option(help="Rows of node and train, validation or test; repeat for several.")
    ] = None
    test_edges: Annotated[list[str] | None, Option(help="Your own link split; repeat for several.")] = None
    test_non_edges: Annotated[list[str] | None, Option(help="That split's non-edges.")] = None
    edge_suite: Annotated[str | None, Option(help="Your own Great Expectations suite for the edges.")] = None
    node_suite: Annotated[str | None, Option(help="The same for the labels and features.")] = None

    def given(self) -> dict[str, Any]:
        """Keywords for `datasets.load` and `versions.source_of`."""
        chosen = {name: value for name, value in vars(self).items() if value is not None}
        return {name: tuple(value) if isinstance(value, list) else value for name, value in chosen.items()}

    def dataset(self, source: str) -> Dataset:
        """Read it, and say what was noticed on the way."""
        from nodebench import datasets

        loaded = datasets.load(source, **self.given())
        for note in loaded.summary["notes"]:
            output.say(note)
        return loaded.dataset
