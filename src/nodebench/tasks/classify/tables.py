"""The task's tables in the report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nodebench.blocks import Cell, Row, Table, number, shortened
from nodebench.graph import Dataset
from nodebench.tasks.classify.importance import losses
from nodebench.tasks.classify.protocol import Classify
from nodebench.tasks.task import Scored

CONFUSED_LABELS, MOST_LABELS, OPEN_ROWS, MOST_INPUTS = 12, 200, 12, 20


def confusion(winner: Scored, names: Sequence[str]) -> Table:
    pairs, counts = winner.details["confusion"], _by_size(winner)
    shown = counts["label"].head(CONFUSED_LABELS).tolist()
    titles = [shortened(names[label], 24) for label in shown] + ["(others)"] * (len(counts) > len(shown))
    places = [pd.Index(shown).get_indexer(pairs[side]) for side in ("actual", "given")]
    cells = np.zeros((len(titles), len(titles)), dtype=int)
    np.add.at(cells, tuple(places), pairs["nodes"].to_numpy())

    def row(place: int) -> Row:
        total = max(cells[place].sum(), 1)
        return [
            titles[place],
            *(
                number(
                    count,
                    ",d",
                    "best" if column == place < len(shown) else "" if count else "muted",
                    count / total,
                )
                for column, count in enumerate(cells[place].tolist())
            ),
        ]

    caption = (
        f"What {winner.label} predicted for {cells.sum():,} test nodes. A row is the true label and a column "
        "the predicted one, so the diagonal holds the right answers."
    )
    return Table("Confusion", ["True label", *titles], [row(place) for place in range(len(titles))], caption)


def by_label(winner: Scored, names: Sequence[str]) -> Table:
    def share(part: int, whole: int) -> Cell:
        return number(part / whole) if whole else Cell()

    counts = _by_size(winner).head(MOST_LABELS)[["label", "actual", "given", "right"]].to_numpy().tolist()
    rows: list[Row] = [
        [
            shortened(names[label], 200),
            number(actual, ",d", "muted"),
            share(right, given),
            share(right, actual),
        ]
        for label, actual, given, right in counts
    ]
    caption = (
        f"For {winner.label}. Precision: how many of the nodes that were given the label have it. "
        "Recall: how many of those that have it were given it."
    )
    columns = ["Label", "Test nodes", "Precision", "Recall"]
    return Table("By label", columns, rows, caption, folded=len(rows) > OPEN_ROWS)


def _by_size(winner: Scored) -> pd.DataFrame:
    counts = winner.details["labels"]
    return counts[counts["actual"] + counts["given"] > 0].sort_values(
        "actual", ascending=False, kind="stable"
    )


def inputs(dataset: Dataset, protocol: Classify, metric: str, metric_title: str) -> Table:
    whole, lost = losses(dataset, protocol, metric)
    most = max(*lost.values(), 1e-9)
    rows: list[Row] = [
        [shortened(name, 200), number(-loss, "+.3f", shade=max(loss, 0) / most)]
        for name, loss in list(lost.items())[:MOST_INPUTS]
    ]
    caption = (
        f"A small forest that reads all the inputs reaches {whole:.3f} on the test nodes. The table shows how that "
        "changes when one input is shuffled. Inputs that say the same thing can stand in for each other."
    )
    return Table("Which inputs matter", ["Input", f"{metric_title} when shuffled"], rows, caption)
