"""A whole table or matrix of features, encoded part by part."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
import pandas as pd

from nodebench.errors import NodebenchError
from nodebench.graph import Graph
from nodebench.methods import reuse
from nodebench.methods.contract import Rows
from nodebench.methods.features import _parts
from nodebench.methods.features._parts import Categories, Dates, Numbers, Part

type Values = pd.DataFrame | Rows

FACTORS = 256
FITTED_ROWS = 50_000
"""Scales and factors are fitted on a sample of this many nodes, and nodes are encoded this many at a time."""

FORMAT = 1


@dataclass(frozen=True)
class Encoder:
    """Turns features into numbers, for the graph's nodes and for new ones."""

    columns: tuple[str, ...]
    """The user's columns. Those of a matrix are named by their number."""

    numeric: tuple[str, ...]
    """The numbers and flags among them, which are encoded together."""

    parts: tuple[tuple[str | None, Part], ...]
    """Each part with the column that it reads, or with None if it reads the numeric ones."""

    @classmethod
    def fit(cls, values: Values, factors: int = FACTORS, text_model: str | None = None) -> Self:
        rows = np.sort(np.random.default_rng(0).permutation(values.shape[0])[:FITTED_ROWS])
        if not isinstance(values, pd.DataFrame):
            names = tuple(map(str, range(values.shape[1])))
            return cls(names, names, ((None, _parts.fit_numbers(values[rows], factors)),))
        table = values.iloc[rows]
        numeric = tuple(name for name in table if pd.api.types.is_numeric_dtype(table[name]))
        parts: list[tuple[str | None, Part]] = []
        if numeric:
            parts.append((None, _parts.fit_numbers(_as_numbers(table[list(numeric)]), factors)))
        for name in table.columns.difference(numeric, sort=False):
            if pd.api.types.is_datetime64_any_dtype(table[name]):
                parts.append((name, Dates.fit(table[name])))
            elif part := _parts.fit_strings(table[name], factors, text_model):
                parts.append((name, part))
        return cls(tuple(table.columns), numeric, tuple(parts))

    def encode(self, values: Values) -> np.ndarray:
        """One float32 row per row. A column that a table lacks counts as gaps."""
        matrix = np.zeros((values.shape[0], len(self.sources)), dtype=np.float32)
        rows = values.iloc if isinstance(values, pd.DataFrame) else values
        for start in range(0, len(matrix) if self.parts else 0, FITTED_ROWS):
            span = slice(start, start + FITTED_ROWS)
            matrix[span] = np.hstack(list(self._blocks(rows[span])))
        return matrix

    @cached_property
    def sources(self) -> list[str]:
        """The user's column behind each encoded one. Factors of many numeric columns share one name."""
        names: list[str] = []
        for (column, part), width in zip(self.parts, self._widths, strict=True):
            if isinstance(part, Numbers):
                names += [self.numeric[origin] for origin in part.scaled.origins]
            else:
                names += [f"{len(self.numeric)} numeric columns" if column is None else column] * width
        return names or ["no usable column"]

    @property
    def plain(self) -> np.ndarray:
        """The encoded columns that mean something one by one, as factors do not."""
        kinds = [isinstance(part, Numbers | Dates | Categories) for _, part in self.parts]
        return np.flatnonzero(np.repeat(kinds, np.array(self._widths, dtype=int)))

    @cached_property
    def _widths(self) -> list[int]:
        return [block.shape[1] for block in self._blocks(pd.DataFrame(index=[0]))]

    def _blocks(self, values: Values) -> Iterator[np.ndarray]:
        if not isinstance(values, pd.DataFrame):
            if self.numeric != self.columns or values.shape[1] != len(self.columns):
                raise NodebenchError(
                    f"The features must be a table, or have {len(self.columns)} numbers a node."
                )
            yield from (part(values) for _, part in self.parts)
            return
        table = values.rename(columns=str)
        if unknown := [name for name in table if name not in self.columns]:
            raise NodebenchError(
                f"There is no feature {unknown[0]!r}. There are: {', '.join(self.columns[:20])}."
            )
        table = table.reindex(columns=list(self.columns))
        for column, part in self.parts:
            try:
                yield part(_as_numbers(table[list(self.numeric)]) if column is None else table[column])
            except (ValueError, TypeError) as error:
                name = "a numeric feature" if column is None else f"the feature {column!r}"
                raise NodebenchError(f"Cannot read {name}: {str(error).splitlines()[0]}") from None

    def arrays(self, prefix: str = "encoder.") -> dict[str, np.ndarray]:
        """All that `restore` needs, without pickle."""
        kinds = [(column, type(part).__name__) for column, part in self.parts]
        plan = {"format": FORMAT, "columns": self.columns, "numeric": self.numeric, "parts": kinds}
        arrays = {f"{prefix}plan": np.frombuffer(json.dumps(plan).encode(), dtype=np.uint8)}
        for place, (_, part) in enumerate(self.parts):
            arrays |= _flattened(part, f"{prefix}{place}")
        return arrays

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray], prefix: str = "encoder.") -> Self:
        plan = json.loads(arrays[f"{prefix}plan"].tobytes())
        kinds = {kind.__name__: kind for kind in get_args(Part)}
        parts = [
            (column, _rebuilt(kinds[kind], arrays, f"{prefix}{place}"))
            for place, (column, kind) in enumerate(plan["parts"])
        ]
        return cls(tuple(plan["columns"]), tuple(plan["numeric"]), tuple(parts))


def _as_numbers(table: pd.DataFrame) -> np.ndarray:
    return table.to_numpy(dtype=np.float64, na_value=np.nan)


def _flattened(value: Any, name: str) -> dict[str, np.ndarray]:
    if not is_dataclass(value):
        return {name: value}
    members = [_flattened(getattr(value, field.name), f"{name}.{field.name}") for field in fields(value)]
    return {key: array for member in members for key, array in member.items()}


def _rebuilt(kind: Any, arrays: Mapping[str, np.ndarray], name: str) -> Any:
    if kind is np.ndarray:
        return arrays[name]
    return kind(*(_rebuilt(field.type, arrays, f"{name}.{field.name}") for field in fields(kind)))


@dataclass(frozen=True)
class Encoded:
    matrix: np.ndarray
    """Row i is node i. Columns are centred, so a node of which nothing is known is near zero. Do not change it."""

    encoder: Encoder


def encoded(graph: Graph, factors: int = FACTORS, text_model: str | None = None) -> Encoded:
    """The graph's features, with at most `factors` columns for each text and for all numbers together."""
    features = graph.features
    if features is None:
        raise NodebenchError("The graph has no features.")

    def compute() -> Encoded:
        encoder = Encoder.fit(features.values, factors, text_model)
        return Encoded(encoder.encode(features.values), encoder)

    return reuse.shared("features", graph, (features.digest, factors, text_model), compute)


def encoded_width(graph: Graph, factors: int = FACTORS) -> int:
    """About how many columns `encoded` gives, for estimates of time and memory. 0 without features."""
    if graph.features is None:
        return 0
    values = graph.features.values
    if not isinstance(values, pd.DataFrame):
        return min(values.shape[1], factors)
    strings = values.head(2000).select_dtypes(include="str")
    widths = [factors if _parts.is_free_text(strings[name]) else strings[name].nunique() for name in strings]
    return min(values.shape[1] - len(widths), factors) + sum(widths)


def encoding_seconds(graph: Graph, factors: int = FACTORS, text_model: str | None = None) -> float:
    width = encoded_width(graph, factors)
    per_node = 0.04 if text_model and width else 2e-7 * width
    return per_node * graph.node_count
