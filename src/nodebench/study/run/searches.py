"""The settings that searches have tried, kept so that a larger budget goes on where a smaller one ended."""

import json

from nodebench.digests import digest
from nodebench.store import check_format, open_store
from nodebench.study.plan.search import Params
from nodebench.study.plan.trial import EntryPlan

FORMAT = 1


def _key(entry: EntryPlan) -> str:
    grid = [trials[0].params for trials in entry.by_setting()]
    return f"searches/{digest(entry.trials[0].key, entry.metric, entry.searchable, grid)}.json"


def settings(entry: EntryPlan) -> list[Params]:
    """In the order in which they ran, from the entry's first setting on."""
    try:
        stored = json.loads(open_store().read(_key(entry)))
    except FileNotFoundError:
        return [entry.trials[0].params]
    check_format(stored["format"], FORMAT, "A search")
    return stored["settings"]


def keep(entry: EntryPlan, tried: list[Params]) -> None:
    open_store().write(_key(entry), json.dumps({"format": FORMAT, "settings": tried}).encode())
