"""Top-20 accuracy of the recommenders and `stack` on the fixed splits of Gowalla and LastFM, for every user."""

import resource
import time

from benchmarks.harness import print_table
from nodebench import datasets
from nodebench.graph import Graph
from nodebench.kernels import threads
from nodebench.methods import registry
from nodebench.methods.ranking import top_neighbors
from nodebench.tasks.hits import LENGTH, Wanted
from nodebench.tasks.links.protocol import Links

METHODS = ("degree", "itemknn", "rp3beta", "als", "gfcf", "ease", "stack")
GOWALLA = {
    "gfcf": "published 0.1849, 0.1518",
    "ease": "published 0.1765, 0.1467",
    "stack": "target 0.197, 0.163",
}


def measure(name: str, graph: Graph, wanted: Wanted) -> list[object]:
    method = registry.find(name, ["new_links"])()
    start = time.process_time()
    fitted = method.fit(graph, 0)
    fitted_at = time.process_time()
    lists = top_neighbors(fitted, graph, wanted.queries, LENGTH, new_links=True)[0]
    seconds = [fitted_at - start, time.process_time() - fitted_at]
    means = {metric: f"{values.mean():.4f}" for metric, values in wanted.by_query(lists).items()}
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return [name, means["recall_at_20"], means["ndcg_at_20"], *seconds, peak_gb]


def main() -> None:
    header = ["method", "recall@20", "NDCG@20", "fit, s", "all lists, s", "peak so far, GB", "to compare"]
    for name, others in (("lastfm", {}), ("gowalla", GOWALLA)):
        split = Links(kind="given", part="test", max_pairs=10).split(datasets.load(name).dataset)
        print(
            f"\n{name}, {len(split.wanted.queries):,} users, at each method's defaults. CPU seconds on one thread."
        )
        with threads.limit(1):
            rows = ([*measure(each, split.training, split.wanted), others.get(each, "")] for each in METHODS)
            print_table(header, rows)


if __name__ == "__main__":
    main()
