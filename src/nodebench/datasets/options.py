"""Where a graph comes from, and how to read it. An option left at None is settled by the file."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, field_validator

from nodebench.datasets import addresses, files
from nodebench.errors import NodebenchError

# The value of an option that says there is no such column or file.
NONE = "none"

ONE_FILE = ("location", "labels", "features")
SEVERAL_FILES = ("node_split", "test_edges", "test_non_edges")

Suite = tuple[dict[str, Any], ...]


class ReadOptions(BaseModel):
    """A column is given by its name or its number from 1. docs/datasets.md describes each option."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    directed: bool | None = None
    bipartite: bool | None = None
    source_column: str | None = None
    target_column: str | None = None
    weight_column: str | None = None
    time_column: str | None = None
    min_weight: FiniteFloat | None = None
    date_format: str | None = None
    header: bool | None = None
    comments: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    table: str | None = None
    query: str | None = None
    # `as-registered` is the rule of release 0.1, which the datasets that it registered keep.
    ids: Literal["names", "file", "as-registered"] | None = None
    label_column: str | None = None
    label_side: Literal["source", "target"] | None = None
    label_separator: str | None = None
    feature_columns: tuple[str, ...] = ()
    node_split: tuple[str, ...] = ()
    test_edges: tuple[str, ...] = ()
    test_non_edges: tuple[str, ...] = ()
    edge_suite: Suite | None = None
    node_suite: Suite | None = None

    @field_validator(*SEVERAL_FILES, mode="before")
    @classmethod
    def _as_locations(cls, given: Any) -> tuple[str, ...]:
        several: Any = [given] if isinstance(given, str | os.PathLike) else given or ()
        return tuple(os.fspath(file) for file in several)

    @field_validator("feature_columns", mode="before")
    @classmethod
    def _as_names(cls, given: Any) -> tuple[str, ...]:
        names = given.split(",") if isinstance(given, str) else map(str, given)
        return tuple(name.strip() for name in names if name.strip())

    @field_validator("edge_suite", "node_suite", mode="before")
    @classmethod
    def _as_expectations(cls, suite: Any) -> Any:
        """A suite's content is kept, so that it outlives its file."""
        if isinstance(suite, str | os.PathLike):
            return () if suite == NONE else _read_suite(os.fspath(suite))
        return _expectations(suite.to_json_dict() if hasattr(suite, "to_json_dict") else suite)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is no encoding; cp1252, latin-1 and gbk are examples") from None
        return name

    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


def named_columns(expectation: dict[str, Any]) -> list[str]:
    arguments = expectation.get("kwargs", {})
    single = [arguments[name] for name in ("column", "column_A", "column_B") if name in arguments]
    return [*single, *arguments.get("column_list", ())]


def _read_suite(location: str) -> Any:
    file = files.read_one(location, None)
    with files.reading(file.name, "a suite in JSON or YAML"):
        parse = json.loads if file.suffix == ".json" else yaml.safe_load
        return _expectations(json.loads(json.dumps(parse(file.text()), default=str)))


def _expectations(suite: Any) -> Any:
    return suite["expectations"] if isinstance(suite, dict) and "expectations" in suite else suite


class Source(ReadOptions):
    """`location` is a path, a URL or a catalogue name. It is empty for a graph that came from memory.

    `objects` holds what was given in memory in place of a file, by the name of its option. It is never stored.
    `copy_of` names the user's own file where `location` is an upload, so that a changed upload is the same dataset.
    """

    location: str
    labels: str | None = None
    features: str | None = None
    copy_of: str | None = None
    objects: dict[str, Any] = Field(default={}, exclude=True, repr=False)

    @field_validator(*ONE_FILE, mode="before")
    @classmethod
    def _as_location(cls, location: Any) -> Any:
        return addresses.absolute(os.fspath(location)) if isinstance(location, os.PathLike) else location

    def overriding(self, earlier: Source) -> Source:
        """The earlier source, with whatever this one sets."""
        given = self.given()
        if self.label_column == NONE:
            given = {"labels": None, "node_split": ()} | given
        elif self.labels not in (None, earlier.labels) or "labels" in self.objects:
            given.setdefault("label_column", None)
        if self.features not in (None, earlier.features) or "features" in self.objects:
            given.setdefault("feature_columns", ())
        if self.test_edges:
            given.setdefault("test_non_edges", ())
        if self.table or self.query:
            given |= {"table": self.table, "query": self.query}
        kept = {"location": earlier.location, "objects": earlier.objects | self.objects}
        return earlier.model_copy(update=given | kept)

    def with_files(self, change: Callable[[str], str]) -> Source:
        """The same source with each path and URL changed, the graph's included."""

        def changed(location: str | None) -> str | None:
            return change(location) if location and location != NONE else location

        one = {name: changed(getattr(self, name)) for name in ONE_FILE}
        several = {name: tuple(map(changed, getattr(self, name))) for name in SEVERAL_FILES}
        return self.model_copy(update=one | several)

    def with_absolute_files(self) -> Source:
        """The same source for a process in another folder. `location` may be a name, so it is left alone."""
        return self.with_files(addresses.absolute).model_copy(update={"location": self.location})

    def without_secrets(self) -> Source:
        return self.with_files(addresses.without_secrets)

    def secrets(self) -> dict[str, str]:
        """The environment in which another process can read `without_secrets()`."""
        locations = [getattr(self, name) or "" for name in ONE_FILE]
        locations += [location for name in SEVERAL_FILES for location in getattr(self, name)]
        found = {name: secret for one in locations for name, secret in addresses.secrets(one).items()}
        return {name: secret for name, secret in found.items() if secret != addresses.HIDDEN}


def _is_location(value: Any) -> bool:
    several = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(one, str | os.PathLike) for one in several)


def source_of(location: Any, labels: Any = None, directed: bool | None = None, **options: Any) -> Source:
    """A `Source` from what a user gave. A `labels` that is a bare word and no file names a node attribute.

    The graph, `labels`, `features` and `node_split` may be objects in memory.
    """
    options |= {"location": location, "labels": labels, "directed": directed}
    is_empty = {
        name: value is None or (isinstance(value, str) and not value) for name, value in options.items()
    }
    given = {name: value for name, value in options.items() if not is_empty[name]}
    in_memory = [name for name in (*ONE_FILE, "node_split") if not _is_location(given.get(name, ""))]
    objects = {name: given.pop(name) for name in in_memory}
    if isinstance(labels, str) and re.fullmatch(r"[\w -]+", labels) and not Path(labels).exists():
        given.setdefault("label_column", given.pop("labels"))
    try:
        return Source(**{"location": "", **given, "objects": objects})
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        known = ", ".join(["labels", "features", *ReadOptions.model_fields])
        raise NodebenchError(f"Bad read option. {problems}. The options are {known}.") from None
