"""What commands show. Messages go to standard error, and are never read as markup."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nodebench.pipeline.steps import Preview
    from nodebench.tables import Columns


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def write(columns: Columns, out: str | None) -> None:
    from nodebench import tables

    if out:
        tables.save(out, tables.encode(columns, out))
    else:
        tables.write_csv(columns, sys.stdout)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)


def describe(summary: Mapping[str, Any]) -> str:
    from nodebench import datasets

    return "\n  ".join(datasets.describe(summary))


def show_plan(preview: Preview) -> None:
    """One line per setting and task, with the trials (seeds and splits) that are missing."""
    from nodebench.durations import duration

    values: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for trial, *_ in preview.missing:
        for name, value in trial.params.items():
            values[trial.task, trial.method, name].add(str(value))
    estimates: dict[tuple[str, str, str], list[tuple[int, float]]] = defaultdict(list)
    for trial, memory, seconds in preview.missing:
        swept = [name for name in trial.params if len(values[trial.task, trial.method, name]) > 1]
        setting = " ".join(f"{name}={trial.params[name]}" for name in swept)
        estimates[trial.task, trial.method, setting].append((memory, seconds))

    def line(setting: tuple[str, str, str]) -> tuple[str, ...]:
        memories, times = zip(*estimates[setting], strict=True)
        remark = "skipped: too large" if max(memories) > preview.budget else ""
        return (*setting, str(len(times)), duration(sum(times)), f"{max(memories) / 2**20:,.0f} MB", remark)

    print(f"{preview.dataset}: {len(preview.missing):,} trials to run, {preview.settled:,} done")
    if estimates:
        lines = map(line, sorted(estimates, key=lambda setting: setting[:2]))
        print(table(("task", "method", "setting", "trials", "time", "memory", ""), lines))
        print(
            f"Times are estimates for one core. A trial may use {preview.budget / 2**30:.3g} GB. "
            "A setting that is chosen on splits of its own is then fitted again for the test."
        )
    for note in preview.notes:
        print(note)
