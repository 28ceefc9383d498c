import re
import shlex
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest
from studies import nodebench_cli, write_graph

import nodebench
from nodebench.methods import registry

PAGE = (Path(__file__).parents[1] / "docs" / "your-own-method.md").read_text()
(CODE,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.mark.usefixtures("tracked")
def test_the_docs_page_runs(tmp_path):
    assert len(PAGE.splitlines()) < 40
    (tmp_path / "smoothed.py").write_text(CODE)
    (commands,) = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)
    for line in commands.splitlines():
        result = nodebench_cli(*shlex.split(line)[1:], cwd=tmp_path)
        assert result.returncode == 0, result.stdout + result.stderr
    table = pd.read_csv(tmp_path / "nodebench-out" / "results.csv").query("metric == 'precision'")
    precision = table.set_index("method")["value"]
    assert precision["smoothed"] > precision["degree"]


def test_check_names_the_broken_rule(tmp_path):
    (tmp_path / "unseeded.py").write_text(CODE.replace("default_rng(seed)", "default_rng()"))
    result = nodebench_cli("check", tmp_path / "unseeded.py")
    assert result.returncode == 1
    assert "the same seed must give the same scores" in result.stdout


def test_an_entry_point_joins_the_registry(tmp_path, monkeypatch):
    (tmp_path / "smoothing.py").write_text(CODE)
    (info := tmp_path / "smoothing-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: smoothing\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[nodebench.methods]\nsmoothed = smoothing:Smoothed\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_installed", registry._installed.__wrapped__)  # not as at the first look
    assert "smoothed" in registry.names()
    assert len(nodebench.similar("demo", "smoothed", top=1)) == nodebench.inspect("demo")["nodes"]


@pytest.mark.usefixtures("tracked")
def test_precomputed_vectors_enter_links_only_when_fitted_on_the_exported_splits(tmp_path):
    edges, labels = write_graph(tmp_path)
    nodebench.embed(edges, "netmf", params={"dim": 8}, out=tmp_path / "theirs.parquet")
    options = {"labels": labels, "splits": 1, "publish": False}
    whole = nodebench.run(edges, methods=[tmp_path / "theirs.parquet"], **options)
    assert set(whole.table["task"]) == {"similarity", "classify"}
    assert "Left out of links, since its vectors have seen the hidden edges: theirs." in whole.text

    exported = nodebench_cli("split", edges, "--labels", labels, "--splits", 1, "--out", tmp_path / "fair")
    sizes = []
    for file in map(Path, exported.stdout.splitlines()):
        sizes.append(nx.from_pandas_edgelist(pd.read_csv(file, dtype=str, keep_default_na=False)).size())
        nodebench.embed(file, "netmf", params={"dim": 8}, out=file.with_suffix(".parquet"))
    assert [size / max(sizes) for size in sorted(sizes)] == pytest.approx([0.72, 0.9, 0.9, 1], abs=0.01)
    fair = nodebench.run(edges, methods=[tmp_path / "fair"], task="links", **options)
    assert fair.verdicts[0].winner.test["auc"].value > 0.6
    unfitted = nodebench.run(edges, methods=[tmp_path / "fair"], task="links", **options | {"splits": 2})
    assert "has no vectors for" in unfitted.failures[0]
