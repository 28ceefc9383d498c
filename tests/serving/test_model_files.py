"""A model is its files: it carries its code, lists its packages and stores its fit."""

import importlib
import json
import os
import shutil
import subprocess
import sys
import textwrap

import mlflow.pyfunc
import numpy as np
import pytest
from serving import saved
from studies import nodebench_cli

import nodebench
from nodebench import tasks
from nodebench.methods import registry
from nodebench.methods.contract import dense
from nodebench.serving import carried, snapshots

ASKED = {"node": ["5", "new"], "neighbors": [None, ["31", "35"]]}

OWN_METHOD = """
import os
import numpy as np, own_helpers
import nodebench.methods
from nodebench.methods import Fitted

class Overlap(Fitted):
    def __init__(self, lists, method):
        super().__init__(lists.shape[0])
        self.lists, self.method = lists, method

    def rows(self, queries):
        from scipy.special import exp2
        return own_helpers.scaled(exp2((self.lists[queries] @ self.lists.T).toarray()), self.method.scale)

class Mine(nodebench.methods.Method):
    name = "mine"
    scale: float = 2.0

    def fit(self, graph, seed):
        import sklearn
        assert "LOADING" not in os.environ, "fitted again"
        return Overlap(graph.simple, self)
"""


@pytest.fixture
def own_method(tmp_path, monkeypatch):
    """A user's file, which imports a module that lies beside it."""
    folder = tmp_path / "own"
    folder.mkdir()
    (folder / "mine.py").write_text(OWN_METHOD)
    (folder / "own_helpers.py").write_text("def scaled(rows, by):\n    return by * rows\n")
    monkeypatch.syspath_prepend(folder)
    yield folder / "mine.py"
    sys.modules.pop("own_helpers", None)


def packages(folder):
    lines = (folder / "requirements.txt").read_text().splitlines()
    assert lines.pop() == "-c constraints.txt" and all("==" in line for line in lines)
    return {line.partition("==")[0] for line in lines}


def test_a_users_method_runs_from_the_model_beside_the_installed_nodebench(tmp_path, own_method, monkeypatch):
    expected = registry.create(str(own_method)).fit(saved.clubs().graph, 0).rows(np.array([5]))[0]
    folder = saved.save(tmp_path / "model", saved.clubs(), "similarity", own_method)
    assert packages(folder) <= {"mlflow-skinny", "numba", "llvmlite", "numpy", "pandas", "scipy"} | {
        "pydantic",
        "threadpoolctl",
        "psutil",
    }
    shutil.rmtree(own_method.parent)
    del sys.modules["own_helpers"]
    monkeypatch.setenv("LOADING", "1")

    model = mlflow.pyfunc.load_model(str(folder), True)
    assert type(model.get_raw_model()).__module__.startswith("nodebench_model_")
    assert sys.modules["nodebench"] is nodebench and "own_helpers" not in sys.modules
    assert model.predict({"node": 5}, {"top": 3})["score"].tolist() == sorted(np.delete(expected, 5))[:-4:-1]
    assert set(model._model_impl.exports(2)) == {"similar.parquet"}


def test_a_model_loads_after_another_with_the_same_code_was_deleted(tmp_path):
    folder = saved.save(tmp_path / "first", saved.clubs(), "similarity", "degree")
    expected = mlflow.pyfunc.load_model(str(folder), True).predict(ASKED)
    moved = folder.rename(tmp_path / "second")
    assert mlflow.pyfunc.load_model(str(moved), True).predict(ASKED).equals(expected)


def test_a_package_is_listed_only_if_an_index_can_give_it_without_nodebench(tmp_path, monkeypatch):
    built_here = json.dumps({"url": "file:///build", "dir_info": {}})
    installed = {
        "by_index": {},
        "by_conda": {"direct_url.json": built_here, "INSTALLER": "conda"},
        "by_folder": {"direct_url.json": built_here, "INSTALLER": "pip"},
        "with_ours": {"METADATA": "Name: with_ours\nVersion: 1\nRequires-Dist: nodebench\n"},
        "of_method": {},
    }
    monkeypatch.syspath_prepend(tmp_path)
    for name, files in installed.items():
        (tmp_path / f"{name}.py").touch()
        (about := tmp_path / f"{name}-1.dist-info").mkdir()
        for file, text in ({"METADATA": f"Name: {name}\nVersion: 1\n"} | files).items():
            (about / file).write_text(text)
    importlib.invalidate_caches()
    for name in installed:
        importlib.import_module(name)
    needs = carried.Needs("of_method", "of_method", {("of_method", name) for name in installed})
    assert needs.packages == {"mlflow-skinny", "by-index", "by-conda"}
    assert needs.carried >= {"by_folder", "with_ours", "of_method"}


@pytest.mark.parametrize(
    ("line", "moved"),
    [
        ("from mine.part import a", "from P.mine.part import a"),
        ("  from mine import a", "  from P.mine import a"),
        ("import os, mine.part as b  # why", "import os; import P.mine.part as b# why"),
        ("import mine.part", "import P.mine.part; from P import mine"),
        ("from miner import mine\nimport mined\nprint('import mine')", None),
    ],
)
def test_only_imports_of_carried_modules_are_moved(line, moved):
    assert carried.moved_below("P", {"mine"}, line) == (moved or line)


def test_a_fit_that_is_more_than_data_has_no_snapshot():
    graph = saved.clubs().graph
    fitted = registry.create("degree").fit(graph, 0)
    parts, arrays = snapshots.take(fitted, graph)
    rebuilt = snapshots.rebuild(json.loads(json.dumps(parts)), arrays, graph)
    assert np.array_equal(dense(rebuilt.rows(np.arange(3))), dense(fitted.rows(np.arange(3))))
    for more in (lambda: 1, np.random.default_rng(0), np.array([{}]), fitted):
        fitted.more = more
        with pytest.raises(snapshots.Unstorable):
            snapshots.take(fitted, graph)


def test_kernels_run_where_numba_can_write_nothing():
    script = """
        from numba.core import caching
        caching.CacheImpl._locator_classes = []
        from nodebench.kernels import kernel
        from nodebench.methods.contract import dense
        print(kernel(lambda a: a + 1)(1))
    """
    assert subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)]) == b"2\n"


@pytest.mark.slow
@pytest.mark.parametrize("name", registry.names())
def test_every_method_answers_from_its_files_as_its_fit_does(tmp_path, name):
    dataset = saved.clubs(features=True)
    for place, kind in enumerate(registry.variants(name)):
        task = next(
            (one for one in tasks.every() if one.admits(kind) and not one.obstacle(kind, dataset)), None
        )
        if task is None:
            pytest.skip("it needs another kind of graph")
        model = saved.model(tmp_path / str(place), dataset, task.name, name)
        graph, nodes = kind.readable(task.serving_graph(dataset)), np.arange(9, dtype=np.int32)
        served = model.get_raw_model().fitted
        if not kind.lock_free:
            direct = kind().fit(graph, 0)
            np.testing.assert_allclose(dense(served.rows(nodes)), dense(direct.rows(nodes)), 1e-3, 1e-4)
        assert set(model.predict(ASKED)["node"]) == {"5", "new"}
        assert not packages(tmp_path / str(place)) & {"torch", "gensim", "implicit", "nodebench"}


COUNT_COMPILATIONS = """
import importlib.util, json, sys
import mlflow.pyfunc
from numba.core import event

assert not any(map(importlib.util.find_spec, ["nodebench", "airflow", "great_expectations", "torch"]))
asked = json.loads(sys.argv[1])
for folder in sys.argv[2:]:
    model = mlflow.pyfunc.load_model(folder)
    with event.install_recorder("numba:compile") as compilations:
        answer = model.predict(asked).to_dict("records")
        model.predict({"node": list(range(90))}, {"top": 3})
        model.predict({"source": [1, 2], "target": [3, 4]})
    print(json.dumps([len(compilations.buffer), answer]))
"""


def same_rows(expected):
    return [row | {"score": pytest.approx(row["score"], rel=1e-3)} for row in expected]


@pytest.mark.wheel
@pytest.mark.timeout(1800)
@pytest.mark.usefixtures("tracked")
def test_champions_run_in_an_environment_built_from_their_own_files(tmp_path, home, own_method, monkeypatch):
    """The steps of docs/shipping.md, with the home and the user's file gone and nowhere to write."""
    dataset = saved.clubs(features=True)
    edges = np.column_stack(dataset.graph.adjacency.tocoo().coords)
    (tmp_path / "clubs.csv").write_text("source,target\n" + "".join(f"{a},{b}\n" for a, b in edges if a < b))
    nodebench.run(
        tmp_path / "clubs.csv", task="links", methods=["stack"], splits=1, params={"lists": 300, "trees": 20}
    )
    assert nodebench_cli("export", "clubs-links", "--model", "--out", tmp_path / "links").returncode == 0
    folders = [
        tmp_path / "links",
        saved.save(tmp_path / "similar", dataset, "similarity", "blend"),
        saved.save(tmp_path / "labels", dataset, "classify", "stack"),
        saved.save(tmp_path / "mine", dataset, "similarity", own_method),
    ]
    expected = [
        mlflow.pyfunc.load_model(str(folder), True).predict(ASKED).to_dict("records") for folder in folders
    ]
    shutil.rmtree(home)
    shutil.rmtree(own_method.parent)

    uv = [sys.executable, "-m", "uv", "--quiet"]
    bare = {
        "HOME": "/dev/null",
        "PYTHONDONTWRITEBYTECODE": "1",
        "LOADING": "1",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    for number, (folder, rows) in enumerate(zip(folders, expected, strict=True)):
        programs = tmp_path / f"environment-{number}" / "bin"
        subprocess.run([*uv, "venv", "--python", sys.executable, programs.parent], check=True)
        install = ["pip", "install", "--python", programs / "python", "-r", folder / "requirements.txt"]
        subprocess.run([*uv, *install], check=True)
        options = {"env": bare | {"PATH": f"{programs}{os.pathsep}{os.defpath}"}, "cwd": "/"}
        before = sorted(folder.rglob("*"))
        script = [programs / "python", "-c", COUNT_COMPILATIONS, json.dumps(ASKED), folder]
        assert json.loads(subprocess.check_output(script, **options)) == [0, same_rows(rows)]
        assert sorted(folder.rglob("*")) == before

    port = saved.free_port()
    serve = [programs / "mlflow", "models", "serve", "-m", folder, "--env-manager", "local", "--port", port]
    with saved.running(serve, port, **options) as client:
        assert client.post("/invocations", json={"inputs": ASKED}).json()["predictions"] == same_rows(rows)
        assert client.post("/invocations", json={"inputs": ASKED, "params": {"k": 1}}).status_code == 400
