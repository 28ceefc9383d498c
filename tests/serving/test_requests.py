"""What applications ask, in Python and through MLflow's scoring server."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import scoring_server
from serving import saved

from nodebench.methods import Embedding
from nodebench.serving import shortlists


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODEBENCH_HOME", str(folder / "home"))
        return {
            "similar": saved.model(folder / "a", saved.clubs(features=True), "similarity", "netmf", dim=8),
            "labels": saved.model(folder / "b", saved.clubs(features=True), "classify", "linear"),
            "items": saved.model(folder / "c", saved.ratings(), "links", "itemknn"),
        }


def post(model, body, content_type="application/json"):
    text = body if isinstance(body, str) else json.dumps(body)
    reply = scoring_server.invocations(text, content_type, model, model.metadata.get_input_schema())
    return json.loads(reply.response, parse_constant=pytest.fail)["predictions"]


def listed(model, inputs, **params):
    return [row["neighbor"] for row in post(model, {"inputs": inputs, "params": params})]


def test_every_form_of_a_request_gets_the_same_answer(models):
    model = models["similar"]
    expected = model.predict(pd.DataFrame({"node": ["5", "nobody", "61"]})).to_dict("records")
    assert len(expected) == 21
    assert expected[10] == {
        "node": "nobody",
        "rank": None,
        "neighbor": None,
        "score": None,
        "note": "unknown id",
    }
    nodes = [5, "nobody", 61]
    records = [{"node": node} for node in nodes]
    split = {"columns": ["node"], "data": [[node] for node in nodes]}
    for body in ({"inputs": {"node": nodes}}, {"dataframe_records": records}, {"dataframe_split": split}):
        assert post(model, body) == expected
    assert post(model, {"instances": records}) == post(model, "node\n5\nnobody\n61\n", "text/csv") == expected
    alone = model.predict(pd.DataFrame({"node": ["5"]})).to_dict("records")
    for ids in ([5], np.array([5], np.int32), [5.0], pd.array([5], "Int64")):
        assert model.predict(pd.DataFrame({"node": ids})).to_dict("records") == alone
    assert model.predict({"node": 5}).to_dict("records") == alone
    assert list(model.predict(pd.DataFrame({"node": []}))) == list(expected[0])


@pytest.mark.parametrize(
    ("name", "inputs", "params", "message"),
    [
        ("similar", {"node": ["5"], "nodes": ["6"]}, {}, "no input `nodes`. Did you mean `node`"),
        ("similar", {"node": ["5"]}, {"k": 3}, "no parameter `k`"),
        ("items", {"node": ["5"]}, {"side": "target"}, "among the inputs"),
        ("similar", {"node": ["5"]}, {"top": -1}, "at least 1"),
        ("similar", {"node": ["5"]}, {"top": "3"}, "whole number"),
        ("similar", {"node": ["5"]}, {"exclude": "6"}, "a list of ids"),
        ("similar", {"node": ["5"]}, {"question": "why"}, "one of similar"),
        ("similar", {"node": ["5"], "side": ["source"]}, {}, "one kind of node"),
        ("similar", {"node": ["5"], "source": ["5"], "target": ["6"]}, {}, "only the columns"),
        ("similar", {"source": ["5"], "target": ["6"]}, {"among": ["6"]}, "narrow lists"),
        ("similar", {"node": ["a", "b"], "neighbors": [["5"]]}, {}, "differ in length"),
        ("similar", {"features": [{"color": "red"}]}, {}, "no feature 'color'"),
        ("similar", {"age": ["old"]}, {}, "Cannot read a numeric feature"),
        ("labels", {"node": ["5"]}, {"exclude": ["6"]}, "narrow lists"),
        ("items", {"node": ["5"], "side": ["movie"]}, {}, "source or target"),
        ("items", {"node": ["5"]}, {"question": "similar"}, "Say which"),
        ("items", {"features": [[1, 2]]}, {}, "no features"),
    ],
)
def test_a_mistake_is_a_bad_request(models, name, inputs, params, message):
    with pytest.raises(MlflowException, match=message) as caught:
        post(models[name], {"inputs": inputs, "params": params})
    assert caught.value.get_http_status_code() == 400


def test_side_says_which_of_two_nodes_with_one_id_is_meant(models):
    graph = saved.ratings().graph
    rows = post(models["items"], {"inputs": {"node": [7, 7, 50], "side": ["source", "target", "source"]}})
    assert [row["side"] for row in rows] == ["source"] * 10 + ["target"] * 10 + [None]
    assert post(models["items"], {"inputs": {"node": [7]}}) == rows[:10]
    for row in rows[:20]:
        user, item = (row["node"], row["neighbor"])[:: 1 if row["side"] == "source" else -1]
        assert int(row["neighbor"]) % 2 == 1
        assert not graph.adjacency[int(user), 40 + int(item)]
    assert {row["side"] for row in post(models["items"], {"inputs": {"node": [50]}})} == {"target"}


@pytest.mark.parametrize("inputs", [{"node": [7]}, {"neighbors": [[1, 3, 5]]}])
@pytest.mark.parametrize("name", ["similar", "items"])
def test_exclude_and_among_filter_the_whole_ranking(models, name, inputs):
    whole = listed(models[name], inputs, top=1000)
    assert listed(models[name], inputs, top=3, exclude=[whole[0], int(whole[2]), "nobody"]) == [
        whole[1],
        *whole[3:5],
    ]
    assert listed(models[name], inputs, among=[*whole[:-4:-1], "nobody"], exclude=whole[-1:]) == whole[-3:-1]
    assert listed(models[name], inputs, among=[]) == [None]


def test_a_new_node_is_answered_from_its_neighbours_or_its_features(models):
    rows = [
        {"node": "by links", "neighbors": [31, 35, "40", "nobody"]},
        {"node": "by features", "colour": "blue", "age": 50},
        {"node": "packed", "features": {"colour": "red"}},
        {"node": "lost", "neighbors": ["nobody"]},
    ]
    labelled = post(models["labels"], {"dataframe_records": rows})
    assert [row["label"] for row in labelled] == ["club 1", "club 2", "club 0", None]
    assert labelled[0]["note"] == "1 of 4 neighbors unknown"
    assert labelled[3]["note"] == "no related node; 1 of 1 neighbors unknown"
    similar = pd.DataFrame(post(models["similar"], {"dataframe_records": rows[:3], "params": {"top": 5}}))
    assert (similar["neighbor"].astype(int) // 30).tolist() == [1] * 5 + [2] * 5 + [0] * 5

    for side in ("source", "target"):
        found = listed(models["items"], {"neighbors": [1, 3, 5], "side": side})
        assert len(found) == 10 and not {"1", "3", "5"} & set(found)
        assert all(int(other) % 2 for other in found)


def test_stored_lists_give_the_answers_of_the_fit(models, tmp_path, monkeypatch):
    monkeypatch.setattr(shortlists, "is_worthwhile", lambda *_: True)
    monkeypatch.setattr(shortlists, "LENGTH", 6)
    stored = saved.model(tmp_path / "model", saved.ratings(), "links", "itemknn")
    assert stored.get_raw_model().lists
    rng = np.random.default_rng(0)
    for _ in range(40):
        asked = pd.DataFrame({"node": rng.integers(60, size=3), "side": rng.choice(["source", "target"], 3)})
        params = {"top": int(rng.integers(1, 9)), "exclude": rng.integers(60, size=rng.integers(20))}
        params |= {"among": rng.integers(60, size=50)} if rng.random() < 0.5 else {}
        ours, theirs = stored.predict(asked, params), models["items"].predict(asked, params)
        pd.testing.assert_frame_equal(ours.infer_objects(), theirs.infer_objects())


@pytest.mark.parametrize("thread_safe", [True, False])
def test_requests_are_answered_side_by_side(tmp_path, monkeypatch, thread_safe):
    """Neither request can end until both are inside a fit, and a fit that is not thread-safe is never shared."""
    monkeypatch.setattr(Embedding, "thread_safe", thread_safe)
    model = saved.model(tmp_path / "model", saved.clubs(), "similarity", "netmf", dim=8)
    shutil.rmtree(tmp_path / "model")
    expected = listed(model, {"node": [5]})
    both, fits = threading.Barrier(2, timeout=60), set()

    def rows(self, queries, real=Embedding.rows):
        fits.add(id(self))
        both.wait()
        return real(self, queries)

    monkeypatch.setattr(Embedding, "rows", rows)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda _: listed(model, {"node": [5]}), range(2))) == [expected] * 2
    assert len(fits) == (1 if thread_safe else 2)
