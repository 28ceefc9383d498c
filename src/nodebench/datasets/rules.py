"""The rules that data must meet, written once.

Each rule names the expectation by which Great Expectations decides what is stored. It also finds its own
breaches, so that commands that store nothing need not wait for that library to load.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from nodebench.datasets.records import Rows, quoted
from nodebench.errors import NodebenchError

if TYPE_CHECKING:
    import pandas as pd

ROWS_SHOWN = 5
ROWS_KEPT = 1000


class ValidationFailed(NodebenchError):
    """`ingest` sets `name`, the dataset's, and `docs_key`, the store key of the refusal's validation page."""

    name: str | None = None
    docs_key: str | None = None


@dataclass(frozen=True)
class Rule(ABC):
    """`statement` says what must hold, and `cause` what is wrong if it does not."""

    column: str
    statement: str
    cause: str

    @abstractmethod
    def expectation(self) -> dict[str, Any]:
        """As it would stand in a suite of Great Expectations."""

    @abstractmethod
    def breaches(self, values: pd.Series) -> pd.Series | bool:
        """The rows that break the rule, or whether the column as a whole does."""

    def _expect(self, kind: str, **arguments: Any) -> dict[str, Any]:
        return {"type": f"expect_column_{kind}", "kwargs": {"column": self.column, **arguments}}


@dataclass(frozen=True)
class Present(Rule):
    def expectation(self) -> dict[str, Any]:
        return self._expect("values_to_not_be_null")

    def breaches(self, values: pd.Series) -> pd.Series:
        return values.isna()


@dataclass(frozen=True)
class Unique(Rule):
    def expectation(self) -> dict[str, Any]:
        return self._expect("values_to_be_unique")

    def breaches(self, values: pd.Series) -> pd.Series:
        return values.duplicated(keep=False) & values.notna()


@dataclass(frozen=True)
class Among(Rule):
    allowed: tuple[Any, ...]

    def expectation(self) -> dict[str, Any]:
        return self._expect("values_to_be_in_set", value_set=list(self.allowed))

    def breaches(self, values: pd.Series) -> pd.Series:
        return ~values.isin(self.allowed) & values.notna()


@dataclass(frozen=True)
class Between(Rule):
    low: float | None = None
    high: float | None = None

    def expectation(self) -> dict[str, Any]:
        return self._expect("values_to_be_between", min_value=self.low, max_value=self.high)

    def breaches(self, values: pd.Series) -> pd.Series:
        low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
        return (values < low) | (values > high)


@dataclass(frozen=True)
class Reaches(Rule):
    """Some value is at least `low`."""

    low: float

    def expectation(self) -> dict[str, Any]:
        return self._expect("max_to_be_between", min_value=self.low)

    def breaches(self, values: pd.Series) -> bool:
        return not (values >= self.low).any()


@dataclass(frozen=True)
class HasRows(Rule):
    def expectation(self) -> dict[str, Any]:
        return {"type": "expect_table_row_count_to_be_between", "kwargs": {"min_value": 1}}

    def breaches(self, values: pd.Series) -> bool:
        return values.empty


@dataclass(frozen=True)
class Outcome:
    """How one rule went. `rows` has the name and the cells of the first of the `count` rows that break it."""

    statement: str
    expectation: str
    passed: bool
    cause: str = ""
    count: int = 0
    rows: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    only_warns: bool = False


@dataclass(frozen=True)
class Check:
    """A table, and the rules and the user's own expectations that it must meet.

    `shown` are the columns that tell a row from others. `written` gives the text of a cell that could not be read.
    """

    name: str
    file: str
    frame: pd.DataFrame
    rules: tuple[Rule, ...]
    rows: Rows | None = None
    shown: tuple[str, ...] = ()
    suite: tuple[dict[str, Any], ...] = ()
    written: Callable[[str, int], str] = lambda _column, _position: ""

    def outcome(self, rule: Rule, passed: bool, count: int, positions: Sequence[int]) -> Outcome:
        if not passed and not count:  # A rule on a whole column is explained by its first rows.
            count, positions = len(self.frame), range(min(len(self.frame), ROWS_SHOWN))
        rows = self.cells(positions, self.shown or (rule.column,))
        return Outcome(rule.statement, rule.expectation()["type"], passed, rule.cause, count, rows)

    def cells(self, positions: Sequence[int], columns: Sequence[str]) -> list[tuple[str, dict[str, str]]]:
        if not len(positions):
            return []
        chosen = self.frame.iloc[list(positions[:ROWS_KEPT])][list(dict.fromkeys(columns))]

        def text(column: str, position: int, value: Any) -> str:
            if value is None:
                return self.written(column, position)
            return f"{value:.15g}" if isinstance(value, float) else str(value)

        records = chosen.astype(object).where(chosen.notna(), None).to_dict("records")
        return [
            (
                self.rows.name(position) if self.rows else "",
                {column: text(column, position, value) for column, value in record.items()},
            )
            for position, record in zip(positions, records, strict=False)
        ]


# Raises ValidationFailed for a table that breaks a rule.
Gate = Callable[[Check], None]


def quick_outcomes(check: Check) -> list[Outcome]:
    outcomes = []
    for rule in check.rules:
        found = rule.breaches(check.frame[rule.column])
        positions = np.flatnonzero(False if isinstance(found, bool) else found)
        if found is True or len(positions):
            outcomes.append(check.outcome(rule, False, len(positions), positions))  # type: ignore[arg-type]
    return outcomes


def enforce(check: Check, outcomes: list[Outcome]) -> None:
    """Raises ValidationFailed with a line per broken rule."""
    lines = [
        f"{check.file}{_places(outcome) if check.shown else ''}: {outcome.cause}."
        for outcome in outcomes
        if not (outcome.passed or outcome.only_warns)
    ]
    if lines:
        raise ValidationFailed("\n".join(lines))


def _places(outcome: Outcome) -> str:
    places = ""
    for name, row in outcome.rows[:ROWS_SHOWN]:
        places += f", {name} ({_described(row)})" if name else f", {_described(row)}"
    more = outcome.count - len(outcome.rows[:ROWS_SHOWN])
    return places + (f" and {more:,} more" if more else "")


def _described(row: dict[str, str]) -> str:
    """An edge is shown as `'ann' - 'bob', weight 2`."""
    shown = {column: quoted(text) for column, text in row.items()}
    if re.fullmatch(r"[-+.e\d]+", row.get("weight", "")):
        shown["weight"] = row["weight"]
    edge = [f"{shown.pop('source')} - {shown.pop('target')}"] if list(row)[:2] == ["source", "target"] else []
    return ", ".join([*edge, *(f"{column} {text}" for column, text in shown.items())])
