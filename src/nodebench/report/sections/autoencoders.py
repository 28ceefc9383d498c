"""MTGAE's similarity matrices, and its margin over SDNE."""

from collections.abc import Iterator, Sequence

from nodebench.blocks import Block, Cell, Figure, Row, Table, number
from nodebench.report.sections import shares
from nodebench.report.sections.ablations import is_ablation
from nodebench.report.sections.summary import finished
from nodebench.report.wording import heading, interval, protocol_title
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.verdict import Verdict, compare

PAIRED = "Each 95% interval is paired on the same test data, and not corrected for the number of comparisons."


def against_sdne(leading: Verdict, verdicts: Sequence[Verdict]) -> Iterator[Block]:
    """`verdicts` is the leading one alone, or one per training share."""
    lines: list[tuple[Verdict, str, EntryResult]] = []
    margins: dict[Verdict, list[Row]] = {}
    for verdict in verdicts:
        sdne = next((each for each in finished(verdict) if each.method == "sdne"), None)
        variants = _by_matrix(verdict, sdne)
        lines += [(verdict, f"mtgae ({matrix})", each) for matrix, each in variants.items()]
        if sdne and variants:
            lines.append((verdict, sdne.label, sdne))
            margins[verdict] = [_margin(verdict, matrix, each, sdne) for matrix, each in variants.items()]
    if len(verdicts) > 1 and len({name for _, name, _ in lines}) > 2:
        yield Figure("MTGAE by similarity matrix", shares.curves(lines))

    metric = heading(leading.metric)
    columns = ["Protocol", "Matrix", f"MTGAE {metric}", f"SDNE {metric}", "Margin", "Low", "High"]
    columns += ["Margin, %", "Ahead"]
    rows = [row for of_share in margins.values() for row in of_share]
    caption = PAIRED
    if len(margins) > 1:
        ahead = [row[-1] for row in rows]
        caption += f" Over all shares MTGAE is clearly ahead in {ahead.count('MTGAE')} of {len(rows)}"
        caption += f" comparisons, and SDNE in {ahead.count('SDNE')}."
    if leading in margins:
        yield Table("MTGAE's margin over SDNE", columns, margins[leading], caption)
    if len(margins) > 1:
        yield Table("The margin at each share", columns, rows, PAIRED, folded=True)


def _by_matrix(verdict: Verdict, sdne: EntryResult | None) -> dict[str, EntryResult]:
    """The best entry for each matrix, among those with SDNE's optimiser."""
    optimizer = sdne.params.get("optimizer") if sdne else "adam"
    best: dict[str, EntryResult] = {}
    for each in finished(verdict):
        if each.method == "mtgae" and each.params.get("optimizer") == optimizer and not is_ablation(each):
            best.setdefault(each.params.get("similarity", ""), each)
    return dict(sorted(best.items()))


def _margin(verdict: Verdict, matrix: str, mtgae: EntryResult, sdne: EntryResult) -> Row:
    margin = compare(mtgae, sdne)
    return [
        protocol_title(verdict.task, verdict.protocol_name),
        matrix,
        number(mtgae.score.value),
        number(sdne.score.value),
        *interval(margin, "+.3f"),
        number(100 * margin.value / sdne.score.value, "+.1f") if sdne.score.value else Cell(),
        "MTGAE" if margin.low > 0 else "SDNE" if margin.high < 0 else "neither",
    ]
