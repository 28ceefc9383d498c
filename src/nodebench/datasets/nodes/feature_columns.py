"""Giving each column of features its type: numbers, flags, dates, or text."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nodebench.datasets import cells
from nodebench.datasets.readers import values
from nodebench.datasets.records import Table, quoted

# A column with this share of numbers or dates is meant as such, and its other cells are mistakes.
MEANT_SHARE = 0.8
SAMPLE = 1000

FLAGS = {"true": True, "false": False, "yes": True, "no": False, "t": True, "f": False, "y": True, "n": False}
NUMBER_GAPS = rf"{values.GAPS}|^(-|none)$"
CODE = r"^0\d|^\d+\.\d+\.\d{1,2}$|^\d+(\.\d+){3}$"


def read(table: Table, indices: list[int], date_format: str | None) -> pd.DataFrame:
    """A column of lists of numbers, such as an embedding, gives a column for each place.

    Columns are ordered by name, so that their order in the file changes nothing.
    """
    columns: dict[str, pd.Series] = {}
    for index in sorted(indices, key=lambda index: (table.names[index].casefold(), index)):
        name, column = table.names[index] or f"column {index + 1}", table.columns[index]
        if name in columns:
            raise table.error(0, f"two columns are called {quoted(name)}. Give each its own name.")
        if (vectors := _vectors(column)) is not None:
            columns |= {f"{name} {place}": pd.Series(numbers) for place, numbers in enumerate(vectors.T, 1)}
        else:
            columns[name] = typed(table, index, date_format)
    return pd.DataFrame(columns, index=range(table.size), copy=False)


def _vectors(column: cells.Column) -> np.ndarray | None:
    if not (cells.is_lists(column) and pa.types.is_floating(column.type.value_type)):
        return None
    lengths = pc.list_value_length(column).drop_null().unique()
    if len(lengths) != 1:
        return None
    vectors = np.full((len(column), lengths[0].as_py()), np.nan)
    vectors[np.asarray(column.is_valid())] = np.asarray(pc.list_flatten(column)).reshape(-1, vectors.shape[1])
    return vectors


def typed(table: Table, index: int, date_format: str | None, *, strict: bool = True) -> pd.Series:
    """Unless `strict`, a column with some cells that are no numbers or dates is text, and not refused."""
    column = table.columns[index]
    if pa.types.is_dictionary(column.type) or cells.is_lists(column):
        return _as_text(cells.texts(column))
    if not (cells.is_text(column) and cells.matching(column[:SAMPLE], CODE).any()):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            numbers = np.asarray(column.cast(pa.float64(), safe=False))
            return _as_numbers(table, index, numbers, np.isinf(numbers) & strict)

    texts = cells.texts(column)
    sample = texts.filter(cells.filled(texts))[:SAMPLE]
    sample = sample.filter(~cells.matching(sample, NUMBER_GAPS))
    if not len(sample):
        return _as_text(texts)
    if values.look_like_dates(sample):
        seconds = values.read_dates(table, index, date_format)
        dates = pd.Series(np.floor(seconds).astype("datetime64[s]"))
        return _unless_unread(table, index, dates, _unread(texts, seconds) & strict, "a date")
    if (
        cells.matching(sample, values.MEANT_AS_NUMBER).mean() >= MEANT_SHARE
        and not cells.matching(sample, CODE).any()
    ):
        numbers = values.read_numbers(texts)
        unread = _unread(texts, numbers)
        return _as_numbers(table, index, numbers, unread) if strict or not unread.any() else _as_text(texts)
    text = _as_text(texts)
    if set(pc.utf8_lower(sample).unique().to_pylist()) <= set(FLAGS):
        flags = text.str.lower().map(FLAGS).astype("boolean")
        return flags if flags.count() == text.count() else text
    return text


def _unread(texts: cells.Column, numbers: np.ndarray) -> np.ndarray:
    unread = ~np.isfinite(numbers)
    unread[unread] = ~cells.matching(texts.filter(unread), NUMBER_GAPS)
    return unread


def _as_numbers(table: Table, index: int, numbers: np.ndarray, unread: np.ndarray) -> pd.Series:
    series = _unless_unread(table, index, pd.Series(numbers + 0.0), unread, "a finite number like 1234.5")
    return series.astype("boolean") if ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all() else series


def _unless_unread(table: Table, index: int, series: pd.Series, unread: np.ndarray, kind: str) -> pd.Series:
    if unread.any():
        position = int(unread.argmax())
        raise table.error(
            position,
            f"{quoted(table.texts(index)[position].as_py())} in {table.title(index)} is not {kind}. Empty the cell, "
            "or leave the column out with --feature-columns.",
        )
    return series


def _as_text(texts: cells.Column) -> pd.Series:
    return pd.Series(pd.array(texts, dtype="str")).mask(cells.matching(texts, values.GAPS))
