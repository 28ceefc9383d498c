"""The commands' verbs, for Python.

`graph` is a catalogue name, a registered name, a file, a NetworkX graph, a SciPy matrix or a DataFrame. Further
keywords say how to read it: `labels`, `directed`, and the command line's other reading options.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from nodebench import datasets, method_list, queries, tables, vector_files
from nodebench.errors import NodebenchError

if TYPE_CHECKING:
    from nodebench.study.judge.verdict import Verdict
    from nodebench.study.records.record import StudyRecord

Params = Mapping[str, Any] | None


def inspect(graph: Any, **reading: Any) -> dict[str, Any]:
    """What was read and cleaned.

    >>> nodebench.inspect("demo")["nodes"]
    360
    """
    return datasets.load(graph, **reading).summary


def list_methods() -> pd.DataFrame:
    """A row per method, with its family, tasks, parameters and grid.

    >>> nodebench.list_methods().set_index("name").loc["blend", "tasks"]
    ['similarity']
    """
    return pd.DataFrame(method_list.describe())


def similar(
    graph: Any,
    method: str,
    nodes: Iterable[Any] | str | int | None = None,
    *,
    top: int = 10,
    new_links: bool = False,
    side: str | None = None,
    params: Params = None,
    seed: int | None = None,
    threads: int | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Each node's most similar nodes or, with `new_links`, its likeliest new links; every node if none is named.

    In a user-item graph, `side` is `source` for users or `target` for items.

    >>> nodebench.similar("demo", "cn", "paper-001", top=2)
            node  rank   neighbor  score
    0  paper-001     1  paper-078   15.0
    1  paper-001     2  paper-314   11.0
    """
    chosen, read = queries.choose(method, params or {}), datasets.load(graph, **reading).dataset.graph
    asked = queries.require_nodes(read, [nodes] if isinstance(nodes, str | int) else nodes, side)
    queries.require_answer(chosen, read, new_links=new_links)
    with queries.fitting(chosen, read, seed, threads) as fitted:
        return pd.DataFrame(queries.neighbors(fitted, read, asked, top, new_links=new_links))


def score(
    graph: Any,
    method: str,
    pairs: Iterable[Sequence[Any]] | pd.DataFrame | str | Path,
    *,
    params: Params = None,
    seed: int | None = None,
    threads: int | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """How likely each pair is to be a link, in the order of `pairs`: a file, a DataFrame or pairs of ids.

    >>> nodebench.score("demo", "cn", [("paper-001", "paper-078")])
          source     target  score
    0  paper-001  paper-078   15.0
    """
    chosen, read = queries.choose(method, params or {}), datasets.load(graph, **reading).dataset.graph
    queries.require_answer(chosen, read, new_links=True)
    listed = pairs if isinstance(pairs, str | Path | pd.DataFrame) else pd.DataFrame(list(pairs), dtype=str)
    sources, targets = datasets.read_pairs(listed, read)
    with queries.fitting(chosen, read, seed, threads) as fitted:
        return pd.DataFrame(queries.pair_scores(fitted, read, sources, targets))


def classify(
    graph: Any,
    method: str = "stack",
    nodes: Iterable[Any] | str | int | None = None,
    *,
    top: int | None = None,
    params: Params = None,
    seed: int | None = None,
    threads: int | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """Columns `node`, `rank`, `label`, `score`; by default the likeliest label of every node that has none.

    >>> import networkx as nx
    >>> known = {0: "left", 5: "right"}
    >>> nodebench.classify(nx.barbell_graph(3, 0), "labelprop", labels=known)["label"].tolist()
    ['left', 'left', 'right', 'right']
    """
    from nodebench.tasks.classify import predicting

    chosen, dataset = predicting.choose(method, params or {}), datasets.load(graph, **reading).dataset
    asked = [nodes] if isinstance(nodes, str | int) else nodes
    return pd.DataFrame(predicting.predict(dataset, chosen, asked, top, seed, threads))


def embed(
    graph: Any,
    method: str,
    *,
    out: str | Path | None = None,
    params: Params = None,
    seed: int | None = None,
    threads: int | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """A vector per node, indexed by id. With `out` the vectors are also written there.

    >>> nodebench.embed("demo", "netmf", params={"dim": 8}).shape
    (360, 8)
    """
    chosen = queries.choose(method, params or {}, vectors=True)
    read = datasets.load(graph, **reading).dataset.graph
    if out:
        vector_files.check_writable(read, str(out))
    with queries.fitting(chosen, read, seed, threads) as fitted:
        assert fitted.vectors is not None
    if out:
        tables.save(out, vector_files.encode(read, fitted.vectors, str(out)))
    index = pd.DataFrame(tables.id_columns(read, queries.require_nodes(read, None)))
    return pd.DataFrame(fitted.vectors).set_index([index[name] for name in index])


@dataclass(frozen=True, repr=False)
class Result:
    name: str
    table: pd.DataFrame
    """The rows of results.csv."""
    verdicts: list[Verdict]
    failures: list[str]
    html: str
    text: str
    record: StudyRecord

    def __repr__(self) -> str:
        return self.text


def run(
    graph: Any,
    *,
    name: str | None = None,
    out: str | Path | None = None,
    threads: int | None = None,
    publish: bool = True,
    accept_changes: bool = False,
    **keywords: Any,
) -> Result:
    """Benchmark a graph. Takes the options of `nodebench run`: `budget`, `suite`, `tasks`, `methods` and so on.

    Print the result for the verdict.

    >>> result = nodebench.run("demo", task="similarity", methods=["random", "ra"])
    >>> result.record.winners()["similarity"]["method"]
    'ra'
    """
    from nodebench import report
    from nodebench.pipeline import history, local
    from nodebench.study.plan.request import Options, checked_options
    from nodebench.study.run.progress import Progress

    chosen = {key: keywords.pop(key) for key in Options.model_fields if key in keywords}
    if "task" in keywords:
        chosen["tasks"] = keywords.pop("task")
    for key in ("tasks", "methods"):
        given = chosen.get(key, [])
        chosen[key] = [str(item) for item in ([given] if isinstance(given, str | Path) else given)]
    if isinstance(chosen.get("suite"), Path):
        chosen["suite"] = str(chosen["suite"])
    if threads is not None and threads < 1:
        raise NodebenchError(f"`threads` must be at least 1, not {threads}.")
    request = local.submit(graph, keywords, checked_options(**chosen), name, accept_changes)
    done = local.run(request, Progress(), workers=threads, out=out, publish=publish)
    return Result(
        request.dataset,
        report.results_table(done.record),
        done.state.verdicts,
        done.record.failures,
        history.read_file(done.record, "report.html").decode(),
        "\n".join([*done.record.verdict, *done.ending]),
        done.record,
    )


def studies(dataset: str) -> list[StudyRecord]:
    """A dataset's finished studies, newest first. `winners()` gives each one's verdict as data.

    >>> _ = nodebench.run("demo", task="similarity", methods=["random", "ra"])
    >>> nodebench.studies("demo")[0].winners()["similarity"]["model"]
    'demo-similarity'
    """
    from nodebench.pipeline import history

    return history.studies(dataset)


def load_model(name: str) -> Any:
    """The champion of a published model, as an MLflow pyfunc model.

    >>> import pandas as pd
    >>> _ = nodebench.run("demo", task="similarity", methods=["random", "ra"])
    >>> model = nodebench.load_model("demo-similarity")
    >>> model.predict(pd.DataFrame({"node": ["paper-001"]}), params={"top": 1})["neighbor"].tolist()
    ['paper-078']
    """
    from nodebench.tracking import models

    return models.load_champion(name)
