"""Each method beside its ablation: the same method with its own contribution switched off."""

from nodebench.blocks import Row, Table, number
from nodebench.report.sections.summary import finished
from nodebench.report.wording import heading, interval
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.verdict import Verdict, compare

SUFFIX = " (ablation)"


def is_ablation(entry: EntryResult) -> bool:
    return entry.label.endswith(SUFFIX)


def table(verdict: Verdict) -> Table | None:
    entries = {each.label: each for each in finished(verdict)}
    rows = [
        _row(verdict, entry, entries[label + SUFFIX])
        for label, entry in entries.items()
        if label + SUFFIX in entries
    ]
    metric = heading(verdict.metric)
    columns = ["Method", metric, "Without its own part", "Gain", "Low", "High", "Its own part"]
    caption = (
        "These methods each add one idea to a simpler method. An ablation is the same run with that idea switched off, "
        "so only the gain is to the idea's credit. The 95% interval is paired on the same test data."
    )
    return Table("What each method's own idea adds", columns, rows, caption) if rows else None


def _row(verdict: Verdict, whole: EntryResult, ablation: EntryResult) -> Row:
    gain = compare(whole, ablation)
    effect = "helps" if gain.low > 0 else "harms" if gain.high < 0 else "adds nothing clear"
    return [
        whole.label,
        number(whole.score.value),
        number(ablation.score.value),
        *interval(gain, "+.3f"),
        "too few cases to tell" if verdict.too_few else effect,
    ]
