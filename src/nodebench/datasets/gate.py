"""What stands between a file and the store: Great Expectations' decisions, and the page that shows them."""

import io
import zipfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from nodebench.datasets import expectations, rules
from nodebench.datasets.rules import Check, Outcome
from nodebench.digests import digest


@dataclass(frozen=True)
class Section:
    name: str
    file: str
    size: int
    outcomes: list[Outcome]


class Gate:
    """Called with each table as it is read, and raises ValidationFailed for one that breaks a rule.

    A table that has passed before waits until `finish`, so that reading an unchanged file need not load the library.
    """

    def __init__(self, passed_before: Collection[str] = ()) -> None:
        self.passed_before = passed_before
        self.digests: list[str] = []
        self.waiting: list[Check] = []
        self.sections: list[Section] = []

    def __call__(self, check: Check) -> None:
        self.digests.append(_digest(check))
        self.waiting.append(check)
        if check.suite or self.digests[-1] not in self.passed_before:
            self.finish()

    def finish(self, *last: Check) -> None:
        self.waiting += last
        while self.waiting:
            check = self.waiting.pop(0)
            outcomes = expectations.outcomes(check)
            self.sections.append(Section(check.name, check.file, len(check.frame), outcomes))
            rules.enforce(check, outcomes)

    def page(self, name: str, refusal: str = "") -> bytes:
        """A zip that holds index.html, which needs nothing else."""
        template = jinja2.Template(Path(__file__).with_name("validation.html").read_text(), autoescape=True)
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(
                "index.html", template.render(name=name, refusal=refusal, sections=self.sections)
            )
        return packed.getvalue()


def _digest(check: Check) -> str:
    """Of the rules, and of all that they look at."""
    parts: list[object] = [[rule.expectation() for rule in check.rules]]
    for name in dict.fromkeys(rule.column for rule in check.rules):
        column = check.frame[name]
        if all(
            isinstance(rule, rules.Present | rules.HasRows) for rule in check.rules if rule.column == name
        ):
            parts += [len(column), np.flatnonzero(column.isna())]
        else:
            parts.append(column.fillna("").tolist() if column.dtype == "str" else column.to_numpy())
    return digest(*parts)
