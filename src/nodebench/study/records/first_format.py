"""Records for the reports of format 1, which kept sentences in about.json and figures in results.csv."""

import csv
import io
import json
import re
from collections import defaultdict
from math import nan

from nodebench.digests import digest
from nodebench.store import Store
from nodebench.study.plan import suite
from nodebench.study.records.record import RESULTS, EntryRecord, Figure, StudyRecord, VerdictRecord

ABOUT = "about.json"
Row = dict[str, str]


def read(store: Store, folder: str) -> StudyRecord:
    about = json.loads(store.read(f"{folder}/{ABOUT}"))
    request = about["request"]
    contests: dict[str, list[Row]] = defaultdict(list)
    for row in csv.DictReader(io.StringIO(store.read(f"{folder}/{RESULTS}").decode(), newline="")):
        contests[f"{row['task']} ({row['protocol']})"].append(row)
    sentences, notes = _sentences(about["verdict"], set(contests))
    place = re.search(r"/experiments/(\w+)/runs/(\w+)", about["url"])
    return StudyRecord(
        dataset=request["dataset"],
        id=digest(folder, about["created"])[:8],
        created=about["created"],
        digest=request["digest"],
        suite=about["suite"],
        request=request,
        shipped_suite=about["suite"] in suite.shipped(),
        paper=request["options"]["suite"]["paper"],
        verdicts=[_verdict(rows, sentences.get(heading)) for heading, rows in contests.items()],
        notes=notes,
        failures=about["failures"],
        folder=folder,
        experiment_id=place[1] if place else "",
        run_id=place[2] if place else "",
    )


def _sentences(lines: list[str], headings: set[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The indented lines under each heading, and the notes that follow them."""
    under: dict[str, list[str]] = {}
    notes: list[str] = []
    current = notes
    for line in lines:
        if line in headings:
            current = under.setdefault(line, [])
        else:
            (current if line.startswith("  ") else notes).append(line.strip())
    return under, notes


def _verdict(rows: list[Row], sentences: list[str] | None) -> VerdictRecord:
    by_label: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_label[row["method"]].append(row)
    said = "\n".join(sentences or [])
    # The winner's sentence names the metric that decided, which need not be the first.
    metric = next((row["metric"] for row in rows if f": {row['metric']} " in said), rows[0]["metric"])
    entries = [_entry(label, of_label) for label, of_label in by_label.items()]
    too_few = "The data are too few" in said
    ties = "".join(re.findall(r"statistically tied with (.*)", said))
    return VerdictRecord(
        task=rows[0]["task"],
        protocol_name=rows[0]["protocol"],
        protocol_version=0,
        metric=metric,
        leading=sentences is not None,
        entries=entries,
        beats_chance=rows[0]["method"] != "random",
        tied=[entry.label for entry in entries[1:] if entry.test and (too_few or _lists(ties, entry.label))],
        too_few=too_few,
        beats_baselines=None if "No baseline gave" in said else "It beats the best baseline" in said,
        sentences=sentences or [],
    )


def _lists(text: str, label: str) -> bool:
    """Whether a list such as "aa (0.812), mtgae (sgd) (0.807) and ra (0.801)" names the entry."""
    return re.search(rf"(^|, | and ){re.escape(label)} \(-?\d", text) is not None


def _entry(label: str, rows: list[Row]) -> EntryRecord:
    def number(row: Row, column: str) -> float:
        return float(row[column] or nan)

    first = rows[0]
    return EntryRecord(
        label=label,
        method=label.partition(" (")[0],
        status=first["status"],
        params=json.loads(first["params"]),
        test={
            row["metric"]: Figure(
                value=number(row, "value"), low=number(row, "ci_low"), high=number(row, "ci_high")
            )
            for row in rows
            if row["status"] == "finished"
        },
        seconds=number(first, "seconds"),
        peak_mb=number(first, "peak_mb"),
    )
