"""`blend`, chosen on validation queries, against the paper's winner on each graph, on the same test queries."""

import sys
from itertools import product

from benchmarks.harness import print_table
from benchmarks.trials import contest, trial
from nodebench import datasets
from nodebench.methods import Method, registry, reuse
from nodebench.methods.combined.blend import Blend
from nodebench.study.judge.selection import select
from nodebench.study.judge.verdict import compare
from nodebench.tasks.similarity.protocol import Similarity

# The winner, with the settings that the paper found best, and the lead that blend should have.
RIVALS = {
    "wikipedia": ("jacsim", {"iterations": 5}, 0.20),
    "dblp": ("jprank", {"beta": 0.9, "iterations": 3}, 0.25),
    "blogcatalog": ("netmf", {"window": 10, "dim": 256}, 0.0),
    "cora": ("jprank", {"beta": 0.1, "iterations": 4}, 0.18),
}
SEEDS = 2


def measure(name: str) -> list[object]:
    dataset, protocol = datasets.load(name).dataset, Similarity()
    rival_name, params, target = RIVALS[name]

    def trials(methods: list[Method]) -> list:
        seeds = range(SEEDS if methods[0].stochastic else 1)
        with reuse.scope():
            return [
                trial(dataset, protocol, method, seed, method.fit(dataset.graph, seed))
                for seed in seeds
                for method in methods
            ]

    grid = [Blend(**dict(zip(Blend.grid, values, strict=True))) for values in product(*Blend.grid.values())]
    swept = trials(grid)
    entries = {
        "blend": swept,
        "defaults": [each for each in swept if each.params == Blend().model_dump()],
        "rival": trials([registry.create(rival_name, **params)]),
    }
    ranked = {entry.label: entry for entry in select(contest(**entries))}
    ours, defaults, rival = (ranked[label] for label in entries)
    lead, base = compare(ours, rival), rival.score.value
    return [
        name,
        f"{rival_name} {base:.4f}",
        f"{ours.score.value:.4f}",
        f"{lead.value / base:+.1%} ({lead.low / base:+.1%} to {lead.high / base:+.1%})",
        f"{target:+.0%}",
        ", ".join(f"{ours.params[parameter]:g}" for parameter in Blend.grid),
        f"{defaults.score.value:.4f}",
    ]


def main(names: tuple[str, ...] = tuple(RIVALS)) -> None:
    print(f"Precision on test queries; methods with a seed are averaged over {SEEDS}.")
    header = ["graph", "the paper's winner", "blend", "lead (95% interval)", "target"]
    print_table([*header, ", ".join(Blend.grid), "blend at its defaults"], map(measure, names))


if __name__ == "__main__":
    main(tuple(sys.argv[1:] or RIVALS))
