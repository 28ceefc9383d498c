"""What commands show. Messages go to standard error, and are never read as markup."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nodebench.pipeline.steps import Preview


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def describe(summary: Mapping[str, Any]) -> str:
    kinds = [
        f"{'directed' if summary['directed'] else 'undirected'} ({summary['direction_from']})",
        *(kind for kind in ("weighted", "bipartite") if summary[kind]),
    ]
    labels = (
        f"{summary['labels']:,} labels on {summary['labelled_nodes']:,} nodes"
        if summary["labels"]
        else "no labels"
    )
    found = [f"{what.replace('_', ' ')}: {count:,}" for what, count in summary["cleaned"].items() if count]
    lines = [f"{summary['nodes']:,} nodes, {summary['edges']:,} edges, {', '.join(kinds)}; {labels}"]
    return "\n".join([*lines, *(f"  {line}" for line in (*found, *summary["notes"]))])


def show_plan(preview: "Preview") -> None:
    """One line per setting and task, with the trials (seeds and splits) that are missing."""
    rows: dict[tuple[str, str, str], tuple[int, int]] = {}
    for trial, estimate in preview.missing:
        peers = [other.params for other, _ in preview.missing if other.method == trial.method]
        swept = [name for name, value in trial.params.items() if any(other[name] != value for other in peers)]
        setting = (trial.task, trial.method, " ".join(f"{name}={trial.params[name]}" for name in swept))
        rows[setting] = (rows.get(setting, (0, 0))[0] + 1, estimate)
    print(f"{preview.dataset}: {len(preview.missing):,} trials to run, {preview.settled:,} done")
    lines = [
        (
            *setting,
            str(count),
            f"{estimate / 2**20:,.0f} MB",
            "skipped: too large" * (estimate > preview.budget),
        )
        for setting, (count, estimate) in sorted(rows.items(), key=lambda row: row[0][:2])
    ]
    if lines:
        print(table(("task", "method", "setting", "trials", "memory", ""), lines))
        print(
            f"A trial may use {preview.budget / 2**30:.3g} GB. Each link split adds a refit of the chosen setting."
        )
    for note in preview.notes:
        print(note)
