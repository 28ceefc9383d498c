"""Reading a request: its columns and parameters, in every form that MLflow passes on. Nothing is ignored."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from nodebench.errors import NodebenchError

ID_COLUMNS = ("node", "side", "source", "target")
NEWCOMER_COLUMNS = ("neighbors", "features")
PARAMS = ("question", "top", "exclude", "among")
SIDES = ("source", "target")
ALL = ["*"]
"""The default of `among`. A signature's default must be a list, and an empty one allows no node."""

Row = dict[str, Any]
"""A row's cells by column, without the empty ones."""


@dataclass(frozen=True)
class Params:
    question: str | None = None
    top: int | None = None
    exclude: Sequence[str] = ()
    among: Sequence[str] | None = None


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | pd.Series | pd.Index) or getattr(value, "ndim", 0) > 0


def _is_empty(value: Any) -> bool:
    return not is_list(value) and not isinstance(value, dict) and bool(pd.isna(value))


def as_id(value: Any) -> str:
    """Ids are text. A whole number is its digits, also where a gap in its column has made it a float."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool) or not isinstance(value, Real):
        raise NodebenchError(f"An id is text or a number, not {value!r:.60}.")
    if isinstance(value, Integral) or not float(value).is_integer():
        return str(value)
    if abs(float(value)) >= 2**53:
        raise NodebenchError(
            f"The id {value} came as a float, which has lost its last digits. Send it as text."
        )
    return str(int(float(value)))


def as_ids(values: Any, name: str) -> list[str]:
    if not is_list(values):
        raise NodebenchError(f"`{name}` is a list of ids, not {values!r:.60}.")
    return [as_id(value) for value in values]


def _refuse_unknown(names: Iterable[Any], known: Collection[str], what: str) -> None:
    for name in map(str, names):
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean `{close[0]}`?" if close else f"There are: {', '.join(list(known)[:30])}."
            if name in (*ID_COLUMNS, *NEWCOMER_COLUMNS, *PARAMS):
                hint = f"Send it among the {'params' if name in PARAMS else 'inputs'}."
            raise NodebenchError(f"There is no {what} `{name}`. {hint}")


def read_params(given: Any) -> Params:
    if not isinstance(given := given or {}, Mapping):
        raise NodebenchError('`params` is an object, such as {"top": 5}.')
    _refuse_unknown(given, PARAMS, "parameter")
    top, exclude = given.get("top") or 0, given.get("exclude")
    among = ALL if given.get("among") is None else as_ids(given["among"], "among")
    if isinstance(top, bool) or not isinstance(top, Integral) or int(top) < 0:
        raise NodebenchError(f"`top` must be a whole number of at least 1, not {top!r}.")
    return Params(
        question=str(given["question"]) if given.get("question") else None,
        top=int(top) or None,
        exclude=() if exclude is None else as_ids(exclude, "exclude"),
        among=None if among == ALL else among,
    )


def read_rows(given: Any, feature_names: Sequence[str]) -> tuple[list[str], list[Row]]:
    """The columns and rows of a table, of columns by name, or of a list of records."""
    if isinstance(given, pd.Series) or (is_list(given) and all(isinstance(row, dict) for row in given)):
        given = pd.DataFrame(given, dtype=object)
    if isinstance(given, pd.DataFrame):
        if not given.columns.is_unique:
            raise NodebenchError("Two input columns have the same name.")
        columns = {name: values.tolist() for name, values in given.items()}
    elif isinstance(given, Mapping):
        columns = {name: _as_column(name, values) for name, values in given.items()}
    else:
        raise NodebenchError('Send named columns, as in {"inputs": {"node": ["a"]}}.')
    _refuse_unknown(columns, dict.fromkeys([*ID_COLUMNS, *NEWCOMER_COLUMNS, *feature_names]), "input")
    lengths = {len(values) for values in columns.values() if is_list(values)}
    if len(lengths) > 1:
        raise NodebenchError("The input columns differ in length. `neighbors` holds one list for each row.")
    count = lengths.pop() if lengths else 1
    cells = [values if is_list(values) else [values] * count for values in columns.values()]
    names = list(map(str, columns))
    return names, [
        {name: cell for name, cell in zip(names, row, strict=True) if not _is_empty(cell)}
        for row in zip(*cells, strict=True)
    ]


def _as_column(name: str, values: Any) -> Any:
    """A list with a cell for each row, or one value for all rows."""
    if not is_list(values):
        return values.item() if isinstance(values, np.ndarray) else values
    cells = values.tolist() if isinstance(values, np.ndarray) else list(values)
    is_one_list = not any(cell is None or is_list(cell) or isinstance(cell, dict) for cell in cells)
    return [cells] if name in NEWCOMER_COLUMNS and is_one_list else cells


def read_side(row: Row) -> bool | None:
    """Whether the row's node is a target, or None if it does not say."""
    side = row.get("side") or None
    if side is not None and (not isinstance(side, str) or side not in SIDES):
        raise NodebenchError(f"`side` is source or target, not {side!r:.60}.")
    return None if side is None else side == "target"


def read_features(row: Row) -> pd.DataFrame | np.ndarray | None:
    """Features come as columns of their own, or in `features`: by name, or as a row of the matrix."""
    named = {name: cell for name, cell in row.items() if name not in (*ID_COLUMNS, *NEWCOMER_COLUMNS)}
    packed = row.get("features", {})
    if isinstance(packed, dict):
        return pd.DataFrame([named | packed]) if named or packed else None
    if named or not is_list(packed) or not all(isinstance(cell, Real) for cell in packed):
        raise NodebenchError(
            "`features` is an object of features by name, or a list of all of them as numbers."
        )
    return np.array([packed], dtype=np.float32)
