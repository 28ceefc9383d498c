"""Where the top methods do well: by the query's label and by its degree."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from nodebench import tasks
from nodebench.blocks import Row, Table, number, shortened
from nodebench.tasks.lists import contenders
from nodebench.tasks.task import Scored

METHODS, MOST_LABELS, OPEN_ROWS = 6, 200, 12


def blocks(everyone: Sequence[Scored]) -> Iterator[Table]:
    ranked = contenders(everyone, METHODS)
    metric = tasks.find(ranked[0].protocol.task).metric_title(ranked[0].metric)
    names = ["Queries", *(each.label for each in ranked)]
    caption = f"{metric} averaged over test queries, the best of each row in bold."

    by_degree = _rows(ranked, [np.frexp(each.rows["degree"].to_numpy())[1] for each in ranked])
    rows = [[_degrees(bits), *by_degree[bits]] for bits in sorted(by_degree)]
    yield Table("By degree", ["Degree", *names], rows, caption)

    by_label = _rows(ranked, [each.rows["label"] for each in ranked])
    rows = [[shortened(label, 200), *cells] for label, cells in by_label.items()]
    if len(rows) == MOST_LABELS:
        caption += f" Only the {MOST_LABELS} largest labels are shown."
    yield Table("By label", ["Label", *names], rows, caption, folded=len(rows) > OPEN_ROWS)


def _rows(ranked: list[Scored], keys: list) -> dict:
    """Each group's size and each method's mean, the largest groups first."""
    groups = [each.rows.groupby(key, observed=True) for each, key in zip(ranked, keys, strict=True)]
    sizes = groups[0]["node"].nunique().nlargest(MOST_LABELS)
    means = pd.concat([group[ranked[0].metric].mean() for group in groups], axis=1).reindex(sizes.index)
    scale = means.max(axis=None) or 1.0

    def row(size: int, values: list[float]) -> Row:
        best = max(values) if max(values) > min(values) else None
        cells = (number(value, tone="best" if value == best else "", shade=value / scale) for value in values)
        return [number(size, ",d", "muted"), *cells]

    return dict(zip(sizes.index, map(row, sizes.tolist(), means.to_numpy().tolist()), strict=True))


def _degrees(bits: int) -> str:
    """In words, since a spreadsheet would read `2-3` as a date."""
    return str(bits) if bits < 2 else f"{2 ** (bits - 1):,} to {2**bits - 1:,}"
