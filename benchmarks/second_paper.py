"""The claims of Chen, Yuan, Huang and Chen under the `paper` suite, as paired differences with 95% intervals.

The trials go to NODEBENCH_HOME, so they can be seen in MLflow, and a second run repeats none.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from statistics import mean

import nodebench
from benchmarks.harness import print_table, with_interval
from nodebench.api import Result
from nodebench.pipeline.state import StudyState
from nodebench.study.judge.results import Status
from nodebench.study.judge.verdict import Verdict, compare
from nodebench.study.plan.request import Request

LINK_GRAPHS = ("usair", "ns", "pb", "yeast", "router")
LABELLED_GRAPHS = ("brazil", "europe")
RIVALS = (
    "sdne",
    "line",
    "node2vec",
    "degree",
    "mtgae (cn)",
    "mtgae (ra)",
    "mtgae (katz)",
    "mtgae (sgd, tuned)",
)
POINTS = {"scale": 100, "digits": 1}


def mlnp_against_the_indices(dataset: str) -> list[object]:
    (verdict,) = nodebench.run(dataset, suite="paper", publish=False).verdicts
    mlnp = next(entry for entry in verdict.ranked if entry.method == "mlnp")
    rival = next(entry for entry in verdict.ranked if entry is not mlnp)
    margin = with_interval(compare(mlnp, rival), scale=100, digits=2)
    return [
        dataset,
        with_interval(mlnp.score, **POINTS),
        rival.label,
        f"{100 * rival.score.value:.1f}",
        margin,
    ]


def mtgae_against_the_others(dataset: str, verdicts: list[Verdict]) -> Iterator[list[object]]:
    by_share = {each.protocol_name: {one.label: one for one in each.ranked} for each in verdicts}
    usual = by_share["train-80"]
    for label in RIVALS:
        margins = [compare(entries["mtgae"], entries[label]) for entries in by_share.values()]
        yield [
            dataset,
            label,
            f"{100 * usual['mtgae'].score.value:.1f} against {100 * usual[label].score.value:.1f}",
            with_interval(compare(usual["mtgae"], usual[label]), **POINTS),
            f"{100 * mean(margin.value for margin in margins):+.1f}",
            f"{sum(margin.low > 0 for margin in margins)} and {sum(margin.high < 0 for margin in margins)}",
        ]


def last_losses(dataset: str, result: Result) -> Iterator[list[object]]:
    entries = StudyState(Request(**result.record.request)).study.contests[0].entries
    by_setting = defaultdict(list)
    for trial in entries["mtgae"] + entries["mtgae (sgd, tuned)"]:
        by_setting[trial.params["optimizer"], trial.params["rate"]].append(trial.outcome)
    for (optimizer, rate), outcomes in by_setting.items():
        losses = [outcome.curves["loss"][-1] for outcome in outcomes if outcome.status is Status.FINISHED]
        spread = f"{mean(losses):.0f} ({min(losses):.0f} to {max(losses):.0f})" if losses else ""
        yield [dataset, optimizer, f"{rate:g}", spread, f"{len(outcomes) - len(losses)} of {len(outcomes)}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without-links", action="store_true", help="leave out the claims on MLNP")
    if not parser.parse_args().without_links:
        header = ["graph", "MLNP's AUC", "best other index", "its AUC", "MLNP's margin"]
        print_table(header, map(mlnp_against_the_indices, LINK_GRAPHS))
    studies = {
        dataset: nodebench.run(dataset, suite="paper", publish=False, threads=1)
        for dataset in LABELLED_GRAPHS
    }
    header = ["graph", "MTGAE against", "micro-F1 at 80%", "margin at 80%", "mean over the shares"]
    rows = (
        row for name, result in studies.items() for row in mtgae_against_the_others(name, result.verdicts)
    )
    print_table([*header, "shares clearly ahead and behind"], rows)
    rows = (row for study in studies.items() for row in last_losses(*study))
    print_table(["graph", "optimiser", "rate", "last loss: mean (range over seeds)", "diverged"], rows)


if __name__ == "__main__":
    main()
