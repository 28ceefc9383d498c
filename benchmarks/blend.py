"""`blend`, chosen on validation queries, against netmf and the paper's winner, on the same test queries."""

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

# The paper's winner, at the settings that the paper found best. On blogcatalog that is netmf.
PAPERS_WINNERS = {
    "wikipedia": {"jacsim": {"iterations": 5}},
    "dblp": {"jprank": {"beta": 0.9, "iterations": 3}},
    "blogcatalog": {},
    "cora": {"jprank": {"beta": 0.1, "iterations": 4}},
}
NETMF_DIMS = (128, 256)
QUERIES = 5000


def measure(name: str) -> list[object]:
    dataset, protocol = datasets.load(name).dataset, Similarity(max_queries=QUERIES)

    def trials(methods: list[Method]) -> list:
        with reuse.scope():
            return [trial(dataset, protocol, method, 0, method.fit(dataset.graph, 0)) for method in methods]

    grid = [Blend(**dict(zip(Blend.grid, values, strict=True))) for values in product(*Blend.grid.values())]
    swept = trials(grid)
    rivals = {
        rival: trials([registry.create(rival, **params)]) for rival, params in PAPERS_WINNERS[name].items()
    }
    rivals["netmf"] = trials([registry.create("netmf", window=10, dim=dim) for dim in NETMF_DIMS])
    defaults = [each for each in swept if each.params == Blend().model_dump()]
    ranked = {entry.label: entry for entry in select(contest(blend=swept, defaults=defaults, **rivals))}
    ours, best = ranked["blend"], max((ranked[rival] for rival in rivals), key=lambda each: each.score.value)
    lead, base = compare(ours, best), best.score.value
    return [
        name,
        ", ".join(f"{rival} {ranked[rival].score.value:.4f}" for rival in rivals),
        f"{ours.score.value:.4f}",
        f"{lead.value / base:+.1%} ({lead.low / base:+.1%} to {lead.high / base:+.1%})",
        ", ".join(f"{ours.params[parameter]:g}" for parameter in Blend.grid),
        f"{ranked['defaults'].score.value:.4f}",
    ]


def main(names: tuple[str, ...] = tuple(PAPERS_WINNERS)) -> None:
    print(f"Precision on the test part of at most {QUERIES:,} queries, with one seed.")
    header = ["graph", "rivals", "blend", "lead over the best rival (95% interval)"]
    print_table([*header, ", ".join(Blend.grid), "blend at its defaults"], map(measure, names))


if __name__ == "__main__":
    main(tuple(sys.argv[1:] or PAPERS_WINNERS))
