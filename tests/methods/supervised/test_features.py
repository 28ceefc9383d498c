import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import Features, Graph, compact
from nodebench.methods import reuse
from nodebench.methods.features import Encoder, encoded
from nodebench.methods.vectors import unit_rows

TOPICS = [["cat", "dog", "fur", "paw", "猫"], ["tax", "law", "court", "judge", "法"]]


def table(count=120):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "income": rng.lognormal(10, 3, count),
            "member": pd.array(rng.random(count) < 0.3, dtype="boolean"),
            "joined": rng.integers(1e9, 1.5e9, count).astype("datetime64[s]"),
            "city": pd.array(rng.choice(["Oslo", "NA", "São Paulo"], count), dtype="str"),
            "about": pd.array(
                [" ".join(rng.choice(TOPICS[row % 2], 6)) for row in range(count)], dtype="str"
            ),
            "serial": pd.array([f"x{row}" for row in range(count)], dtype="str"),
            "empty": np.nan,
            "same": 4.0,
        }
    )
    return rows.mask(rng.random(rows.shape) < 0.1)


def wide(kind):
    rng = np.random.default_rng(1)
    if kind == "dense":
        return rng.normal(size=(80, 40)).astype(np.float32)
    matrix = compact(sparse.random_array((80, 40), density=0.2, rng=rng))
    return matrix if kind == "counts" else -matrix


def test_every_kind_of_column_becomes_finite_numbers_that_name_their_column():
    encoder = Encoder.fit(table())
    matrix = encoder.encode(table())
    assert matrix.dtype == np.float32
    assert np.isfinite(matrix).all()
    assert len(encoder.sources) == matrix.shape[1]
    assert set(encoder.sources) == set(table()) - {"serial"}
    income = matrix[table()["income"].notna(), encoder.sources.index("income")]
    assert (income.mean(), income.std()) == pytest.approx((0, 1), abs=1e-4)
    assert np.abs(income).max() < 5


def test_texts_on_one_topic_are_alike():
    texts = table()[["about"]].dropna()
    unit = unit_rows(Encoder.fit(texts).encode(texts))
    nearest = np.argsort(-unit @ unit.T, axis=1)[:, 1]
    assert (texts.index[nearest] % 2 == texts.index % 2).all()


def test_counts_keep_the_distances_of_scikit_learns_tf_idf():
    from scipy.spatial.distance import pdist
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = compact(sparse.hstack([wide("counts") > 0, sparse.csr_array((80, 30))]))
    ours = pdist(Encoder.fit(counts, 64).encode(counts))
    theirs = pdist(TfidfTransformer().fit_transform(counts).toarray())
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9999


@pytest.mark.parametrize("values", [table(), *map(wide, ["dense", "counts", "signed"])])
def test_a_stored_encoder_encodes_a_new_node_as_it_did_the_graphs(values):
    encoder = Encoder.fit(values, 8)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **encoder.arrays())
    restored = Encoder.restore(np.load(io.BytesIO(file.getvalue())))
    np.testing.assert_allclose(restored.encode(values[3:4]), encoder.encode(values)[3:4], atol=1e-5)


def test_a_table_of_numbers_reads_as_the_same_matrix():
    matrix = wide("counts")
    as_table = pd.DataFrame(matrix.toarray().astype(float)).rename(columns=str)
    expected = Encoder.fit(matrix, 8).encode(matrix)
    np.testing.assert_allclose(Encoder.fit(as_table, 8).encode(as_table), expected, atol=1e-4)


def test_a_new_node_may_lack_columns_but_not_invent_them():
    encoder = Encoder.fit(table())
    typed = pd.DataFrame([{"income": 3, "joined": "2020-01-02", "city": "Paris", "member": True}])
    assert np.isfinite(encoder.encode(typed)).all()
    with pytest.raises(NodebenchError, match="no feature 'incme'"):
        encoder.encode(pd.DataFrame({"incme": [3]}))
    with pytest.raises(NodebenchError, match="'joined'"):
        encoder.encode(pd.DataFrame({"joined": ["soon"]}))


def test_trials_share_an_encoding_until_the_features_change():
    graph = replace(Graph.from_pairs([], nodes=range(120)), features=Features(table()))
    with reuse.scope():
        first = encoded(graph)
        assert encoded(graph) is first
        assert encoded(replace(graph, features=Features(table()[["city"]]))) is not first


@pytest.mark.slow
def test_a_sentence_encoder_knows_what_shares_no_word():
    pytest.importorskip("sentence_transformers")
    texts = pd.DataFrame(
        {"text": ["A kitten sleeps", "Cats nap", "Shares fell", "The stock market dropped", None]}
    )
    try:
        encoder = Encoder.fit(texts, text_model="sentence-transformers/all-MiniLM-L6-v2")
    except NodebenchError as error:
        pytest.skip(str(error))
    unit = unit_rows(Encoder.restore(encoder.arrays()).encode(texts))
    assert np.argsort(-unit @ unit.T, axis=1)[:4, 1].tolist() == [1, 0, 3, 2]
    assert not unit[4].any()
