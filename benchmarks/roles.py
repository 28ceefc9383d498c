"""`roles` against the papers' methods and the degree baseline, on the three air-traffic graphs."""

from itertools import product

from benchmarks.harness import print_table
from benchmarks.trials import contest, trial
from nodebench import datasets
from nodebench.kernels import threads
from nodebench.methods import registry
from nodebench.methods.combined.roles import Roles
from nodebench.study.judge.selection import select
from nodebench.study.judge.verdict import compare
from nodebench.tasks.classify.protocol import Classify

DATASETS = ("brazil", "europe", "usa")
RIVALS = ("degree", "sdne", "mtgae", "line", "node2vec")
PROTOCOL = Classify(repeats=10, test_rounds=2)
SEEDS = 3


def measure(name: str) -> list[object]:
    dataset = datasets.load(name).dataset
    settings = [dict(zip(Roles.grid, values, strict=True)) for values in product(*Roles.grid.values())]
    entries = {"roles": [trial(dataset, PROTOCOL, Roles(**setting)) for setting in settings]}
    for method in map(registry.create, RIVALS):
        seeds = range(SEEDS if method.stochastic else 1)
        entries[method.name] = [trial(dataset, PROTOCOL, method, seed) for seed in seeds]
    ranked = {entry.label: entry for entry in select(contest(**entries))}
    ours, rivals = ranked["roles"], [ranked[rival] for rival in RIVALS]
    best = max(rivals, key=lambda entry: entry.score.value)
    lead = compare(ours, best)
    return [
        name,
        *(f"{entry.score.value:.3f}" for entry in (ours, *rivals)),
        f"{lead.value:+.3f} ({lead.low:+.3f} to {lead.high:+.3f}) over {best.label}",
        ", ".join(f"{parameter}={ours.params[parameter]}" for parameter in Roles.grid),
    ]


def main() -> None:
    print(
        f"Test micro-F1 at 80% training on two test folds. The setting of `roles` is chosen "
        f"on {PROTOCOL.repeats} validation folds; the rivals run at their defaults, with {SEEDS} seeds."
    )
    with threads.limit(1):
        print_table(
            ["graph", "roles", *RIVALS, "lead (95% interval)", "best on validation"], map(measure, DATASETS)
        )


if __name__ == "__main__":
    main()
