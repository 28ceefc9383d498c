"""Columns of cells, held by Arrow: typed as their source typed them, or text."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodebench.datasets.numbering import numbered

type Column = pa.ChunkedArray

# The code of an empty cell.
BLANK = -1

# Spaces of every kind, and the invisible padding that exports and pasted text leave.
PADDING = " \t\n\r\v\f\0\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
SEVERAL = (list, tuple, set, frozenset, np.ndarray)

# How pandas and NumPy write a whole number in a column of floats.
WHOLE_FLOAT = r"^(-?(0|[1-9]\d{0,15})[.,]0+|\d\.\d{18}e\+(0\d|1[0-4])|)$"


def as_text(value: object) -> str:
    """A typed cell or attribute as it would be written: 7.0 is `7`, and a missing value is empty."""
    if isinstance(value, bytes):
        return value.decode(errors="replace").strip()
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    return "" if value is None else str(value).strip()


def composed(text: str) -> str:
    """One spelling for an accent typed as part of its letter and one typed after it."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def of_texts(values: Sequence[str] | np.ndarray) -> Column:
    return pa.chunked_array([pa.array(values, pa.string())])


def of(values: Any) -> Column:
    """From a list, an array or a Series. Values of mixed types become text, or lists of text."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        return pa.table({"cells": pa.array(values, from_pandas=True)}).column(0)
    if hasattr(values, "notna"):
        values = values.astype(object).where(values.notna(), None)
    if not any(isinstance(value, SEVERAL) for value in values):
        return of_texts([as_text(value) for value in values])
    return of([[*map(as_text, value if isinstance(value, SEVERAL) else [value])] for value in values])


def is_text(column: Column) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_lists(column: Column) -> bool:
    return hasattr(column.type, "value_field")


def joined(columns: Sequence[Column]) -> Column:
    """End to end. Columns of different types become text."""
    if len({column.type for column in columns}) > 1:
        columns = [texts(column) for column in columns]
    return pa.chunked_array([chunk for column in columns for chunk in column.chunks], columns[0].type)


def texts(column: Column) -> Column:
    """Each cell as it would be written, without padding. A missing one is empty."""
    return pc.utf8_trim(_written(column), PADDING)


def _written(column: Column) -> Column:
    if pa.types.is_floating(column.type):
        # Whole numbers turn into floats when one of them is missing.
        column = pc.if_else(pc.is_nan(column), None, column)
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    try:
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowNotImplementedError, pa.ArrowInvalid:
        return of_texts([as_text(cell) for cell in column.to_pylist()])


def filled(column: Column) -> np.ndarray:
    return np.asarray(pc.binary_length(_written(column))) > 0


def matching(column: Column | pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(column, pattern), dtype=bool)


def among(column: Column, values: Column) -> np.ndarray:
    return np.asarray(pc.is_in(column, values.unique()), dtype=bool)


def as_ids(column: Column) -> Column:
    """Text, where a column that was all written as floats, `1.0` and `2.0`, gives `1` and `2`."""
    column = _written(column)
    if matching(column[:100], WHOLE_FLOAT).all() and matching(column, WHOLE_FLOAT).all():
        numbers = pc.if_else(pc.equal(column, ""), None, pc.replace_substring_regex(column, ",0+$", ""))
        with suppress(pa.ArrowInvalid):
            return _written(numbers.cast(pa.float64()).cast(pa.int64()))
    return column


def distinct(*columns: Column) -> tuple[pa.Array, list[np.ndarray]]:
    """The different texts in some columns, and for each column its cells' positions among them, or BLANK.

    Padding and the spelling of an accent make no difference. A text that is only ever spelled one way keeps it.
    """
    found, codes = numbered(joined([_written(column) for column in columns]))
    spellings = keys = pc.utf8_trim(found, PADDING)
    if not pc.all(pc.string_is_ascii(keys), min_count=0).as_py():
        keys = pa.array([composed(text) for text in keys.to_pylist()], keys.type)
    is_blank = pc.equal(keys, "")
    if not keys.equals(found) or pc.any(is_blank).as_py():
        merged = pc.if_else(is_blank, None, keys).dictionary_encode()
        positions = merged.indices.fill_null(BLANK).to_numpy()
        _, firsts, counts = np.unique(positions[positions != BLANK], return_index=True, return_counts=True)
        only_spelling = spellings.filter(pc.invert(is_blank)).take(firsts)
        found, codes = pc.if_else(counts == 1, only_spelling, merged.dictionary), positions[codes]
    return found, np.split(codes, np.cumsum([len(column) for column in columns])[:-1])


def shape(cell: str) -> str:
    """`node12` and `node7` have one shape, and so have `user_a` and `user_b`."""
    lone_letter = r"(?<![^\W\d_])[^\W\d_](?![^\W\d_])"
    return re.sub(lone_letter, "a", re.sub(r"\d+", "0", cell))
