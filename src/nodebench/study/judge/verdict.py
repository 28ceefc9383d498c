"""What to use, and how sure that is."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import isnan

from nodebench import tasks
from nodebench.durations import duration
from nodebench.graph import Dataset
from nodebench.study.judge.entry_result import EntryResult
from nodebench.study.judge.results import Contest
from nodebench.study.judge.selection import select
from nodebench.study.judge.statistics import ALPHA, Difference, Estimate, difference, holm
from nodebench.tasks.task import Scored

FEWEST_CASES = 20
"""With fewer test cases no difference is called real: a t test cannot be trusted on so few skewed scores."""

USUAL_SHARE = 80
"""The training share that speaks for the others, and whose winner is published."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The winner against another entry, on the same test cases."""

    other: EntryResult
    margin: Difference
    """Winner minus other, with a 95% interval for this pair alone."""

    p_value: float
    """Corrected by Holm's method for all of the winner's comparisons. The one with chance stands alone."""

    significant: bool


@dataclass(frozen=True, eq=False)
class Verdict:
    task: str
    protocol_name: str
    metric: str
    paper: bool
    ranked: tuple[EntryResult, ...]
    """As `select` orders them."""

    winner: EntryResult | None = None
    """The best on validation, which may be a baseline. None if nothing finished."""

    comparisons: tuple[Comparison, ...] = ()
    above_baselines: tuple[EntryResult, ...] = ()
    """The entries that clearly beat every baseline."""

    cases: int = 0
    """About how many different queries, hidden edges or nodes were tested."""

    findings: tuple[str, ...] = ()
    """What the task itself has to say."""

    @property
    def training_share(self) -> float | None:
        return tasks.find(self.task).training_share(self.protocol_name)

    @property
    def scored(self) -> list[Scored]:
        return [entry.scored() for entry in self.ranked if entry.finished]

    @property
    def too_few(self) -> bool:
        return self.cases < FEWEST_CASES

    @property
    def tied(self) -> tuple[EntryResult, ...]:
        """The other entries that the test data cannot tell from the winner."""
        return tuple(each.other for each in self.comparisons if not each.significant)

    @property
    def ahead(self) -> tuple[EntryResult, ...]:
        """The entries that lost on validation but are clearly better than the winner on the test data."""
        return tuple(each.other for each in self.comparisons if each.significant and each.margin.value < 0)

    @property
    def cheapest(self) -> EntryResult | None:
        """The fastest among the winner and the entries that it does not clearly beat."""
        return self.winner and min((self.winner, *self.tied, *self.ahead), key=lambda each: each.seconds)

    @property
    def baseline(self) -> Comparison | None:
        """The winner against the baseline that comes closest; None if it is one itself, or none ran."""
        if self.winner is None or self.winner.family == "baseline":
            return None
        baselines = (each for each in self.comparisons if each.other.family == "baseline")
        return min(baselines, key=lambda each: each.margin.value, default=None)

    @property
    def against_chance(self) -> Comparison | None:
        """The winner against the baseline that knows nothing; None if it is that one, or that one did not run."""
        return next((each for each in self.comparisons if _is_chance(self.task, each.other)), None)

    @property
    def publishable(self) -> bool:
        """Whether the winner beats chance. Where the data are too few for a test, a higher figure has to do."""
        if self.winner is None or _is_chance(self.task, self.winner):
            return False
        chance = self.against_chance
        return chance is None or (chance.margin.value > 0 and (chance.significant or self.too_few))

    @property
    def beats_baselines(self) -> bool:
        return self.winner in self.above_baselines


def _is_chance(task: str, entry: EntryResult) -> bool:
    return entry.method in tasks.find(task).chance


def decide(contest: Contest, dataset: Dataset | None = None) -> Verdict:
    """With the dataset, the verdict has the task's findings too."""
    ranked = tuple(select(contest))
    heading = (contest.task, contest.protocol_name, contest.metric, contest.paper, ranked)
    finished = [entry for entry in ranked if entry.finished]
    if not finished or finished[0].sample is None:
        return Verdict(*heading)
    winner, cases = finished[0], finished[0].sample.cases
    margins = [compare(winner, other) for other in finished[1:]]
    corrected = holm([margin.p_value for margin in margins])
    p_values = [
        margin.p_value if _is_chance(contest.task, other) and margin.value > 0 else p_value
        for other, margin, p_value in zip(finished[1:], margins, corrected, strict=True)
    ]
    comparisons = tuple(
        Comparison(other, margin, p_value, p_value < ALPHA and cases >= FEWEST_CASES)
        for other, margin, p_value in zip(finished[1:], margins, p_values, strict=True)
    )
    above = _above_baselines(finished, comparisons) if cases >= FEWEST_CASES else ()
    scored = [entry.scored() for entry in finished]
    findings = tasks.find(contest.task).findings(dataset, scored) if dataset else []
    return Verdict(*heading, winner, comparisons, above, cases, tuple(findings))


def leading(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts that are told and published: all, except that one training share speaks for the others."""

    def unusualness(verdict: Verdict) -> tuple[bool, float]:
        return not verdict.winner, abs((verdict.training_share or 0) - USUAL_SHARE)

    def speaks(verdict: Verdict) -> bool:
        of_task = (other for other in verdicts if other.task == verdict.task)
        return verdict.training_share is None or verdict is min(of_task, key=unusualness)

    return [verdict for verdict in verdicts if speaks(verdict)]


def compare(first: EntryResult, second: EntryResult) -> Difference:
    """First minus second in the primary metric, for two finished entries of one contest."""
    if first.sample is None or second.sample is None:
        raise ValueError(f"{first.label} and {second.label} must both have a result")
    return difference(first.sample, second.sample, first.metric)


def not_worse(challenger: EntryResult, champion: EntryResult) -> bool:
    """Whether the challenger may take over.

    It must match the champion on the test data, or match it on validation and trail on test by no more than noise.
    "Not significantly worse" alone would let anything through where the data are few.
    """
    if not challenger.finished or not champion.finished:
        return challenger.finished
    margin = compare(challenger, champion)
    return margin.value >= 0 or (challenger.validation >= champion.validation and margin.p_value >= ALPHA)


def _above_baselines(
    finished: list[EntryResult], comparisons: tuple[Comparison, ...]
) -> tuple[EntryResult, ...]:
    winner, *others = finished
    baselines = [entry for entry in finished if entry.family == "baseline"]
    if not baselines:
        return ()

    def weakest_evidence(method: EntryResult) -> float:
        margins = (compare(method, baseline) for baseline in baselines)
        return max(margin.p_value if margin.value > 0 else 1.0 for margin in margins)

    methods = [entry for entry in others if entry not in baselines]
    corrected = holm([weakest_evidence(method) for method in methods])
    above = tuple(method for method, p_value in zip(methods, corrected, strict=True) if p_value < ALPHA)
    # The winner is judged by its own comparisons, so that it is never both tied with a baseline and above it.
    beaten = {each.other for each in comparisons if each.significant and each.margin.value > 0}
    return (winner, *above) if beaten.issuperset(baselines) else above


def sentences(verdict: Verdict) -> list[str]:
    """The verdict in plain text. Labels are the user's, so escape it for the page or terminal that shows it."""
    winner = verdict.winner
    if winner is None:
        return ["No method gave a result.", *_missing(verdict)]
    if not verdict.publishable and not verdict.too_few:
        return [*_no_better_than_chance(verdict, winner), *verdict.findings, *_missing(verdict)]
    lead = "ranks first" if verdict.too_few or verdict.tied or verdict.ahead else "is best"
    lead = lead if verdict.comparisons else "is the only method with a result"
    said = [f"{winner.label}{_setting(winner)} {lead}: {verdict.metric} {_figure(winner.score)}."]
    if verdict.too_few:
        said.append(
            f"The data are too few to tell methods apart: about {verdict.cases} {tasks.find(verdict.task).cases}."
        )
    else:
        said += [*_rivals(verdict, winner), *_baselines(verdict, winner)]
    if verdict.paper and isnan(winner.validation):
        said.append("As in the paper, the choice was made on the reported data, which flatters the figures.")
    return [*said, *verdict.findings, *_missing(verdict)]


def _no_better_than_chance(verdict: Verdict, winner: EntryResult) -> list[str]:
    figure = f"{verdict.metric} {_figure(winner.score)}"
    if not verdict.comparisons:
        return [f"Only {winner.label}, which stands for chance, has a result: {figure}."]
    chance = verdict.against_chance
    first = f"{winner.label}{_setting(winner)} ranks first on validation data, with {figure} on test data"
    first += f", where {chance.other.label} has {chance.other.score.value:.3f}." if chance else "."
    if better := dict.fromkeys([*verdict.above_baselines, *verdict.ahead]):
        others = _listed(f"{each.label} ({each.score.value:.3f})" for each in better)
        return ["There is no winner that beats chance.", first, f"Only the test data favour {others}."]
    return ["Nothing clearly beats chance, so there is no winner.", first]


def _rivals(verdict: Verdict, winner: EntryResult) -> list[str]:
    said = []
    if verdict.ahead:
        ahead = _listed(f"{each.label} ({each.score.value:.3f})" for each in verdict.ahead)
        said.append(f"It was chosen on validation data, but the test data clearly favour {ahead}.")
    if verdict.tied:
        tied = _listed(f"{each.label} ({each.score.value:.3f})" for each in verdict.tied)
        said.append(f"It is statistically tied with {tied}.")
    if not verdict.tied and not verdict.ahead:
        return ["It is clearly ahead of every other method."] if verdict.comparisons else []
    cheapest = verdict.cheapest
    if cheapest is None or cheapest is winner:
        return [*said, f"It is also the cheapest of these, at {duration(winner.seconds)}."]
    costs = f"{duration(cheapest.seconds)} against {duration(winner.seconds)}"
    return [*said, f"The cheapest of these is {cheapest.label}: {costs}."]


def _baselines(verdict: Verdict, winner: EntryResult) -> list[str]:
    closest = verdict.baseline
    if closest and verdict.beats_baselines:
        return [f"It beats the best baseline, {closest.other.label}, by {_figure(closest.margin)}."]
    if closest is None and winner.family != "baseline":
        return ["No baseline gave a result to compare it with."]
    baseline = closest.other if closest else winner
    if verdict.above_baselines:
        others = _listed(each.label for each in verdict.above_baselines)
        return [f"On the test data the {baseline.label} baseline is clearly beaten only by {others}."]
    return [f"Nothing clearly beats the {baseline.label} baseline ({baseline.score.value:.3f})."]


def _missing(verdict: Verdict) -> list[str]:
    lost = [f"{each.label} ({each.status.replace('_', ' ')})" for each in verdict.ranked if not each.finished]
    return [f"There is no result for {_listed(lost)}."] if lost else []


def _setting(entry: EntryResult) -> str:
    swept = [f"{name}={entry.params[name]}" for name in entry.swept]
    return f" ({', '.join(swept)})" if swept else ""


def _figure(figure: Estimate) -> str:
    return f"{figure.value:.3f} (95% interval {figure.low:.3f} to {figure.high:.3f})"


def _listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last
