"""Random graphs in random dialects, against a few lines of plain Python."""

import csv
import io
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from datasets.views import edges
from hypothesis import given, settings
from hypothesis import strategies as st

from nodebench.datasets import load, numbering
from nodebench.errors import NodebenchError
from nodebench.graph import canonical_order

IDS = st.one_of(
    st.integers(0, 10**21).map(str),
    st.text("01", min_size=1, max_size=3),
    st.text("abAB01_.-/@é李 ,;|'\"", min_size=1, max_size=20).map(str.strip).filter(bool),
)
ROWS = st.lists(IDS, min_size=2, max_size=8, unique=True).flatmap(
    lambda ids: st.lists(
        st.tuples(st.sampled_from(ids), st.sampled_from(ids), st.sampled_from([0.25, 1, 3, 1500.5])),
        min_size=1,
        max_size=25,
    )
)
DIALECTS = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t| "),
        "lineterminator": st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    }
)
TOPS = st.sampled_from(["", "# a comment\n", "% one\n% two\n\n", "Friends\n\n"])
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])


def written(rows, dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def loaded(data, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "graph.txt").write_bytes(data)
        return load(Path(folder, "graph.txt"), **options)


def summed(rows):
    weights = Counter()
    for source, target, weight in rows:
        weights[source, target] += weight
    return weights


@settings(max_examples=100)
@given(ROWS, DIALECTS, TOPS, ENCODINGS, st.permutations(range(3)))
def test_a_table_with_a_header_comes_back_as_it_was_written(rows, dialect, top, encoding, order):
    table = [[row[column] for column in order] for row in [("source", "target", "weight"), *rows]]
    assert edges(loaded((top + written(table, dialect)).encode(encoding), directed=True)) == summed(rows)


@settings(max_examples=100)
@given(
    st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60), st.integers(2, 9)), min_size=1, max_size=40),
    st.sampled_from(["{}", "{:03d}", "n{}", "user_{}", "P{} Smith", "u{}@example.org"]),
    st.booleans(),
    DIALECTS,
)
def test_a_table_without_a_header_loses_no_row(numbers, form, weighted, dialect):
    rows = [(form.format(one), form.format(other), weight)[: 2 + weighted] for one, other, weight in numbers]
    found = edges(loaded(written(rows, dialect).encode(), directed=True))
    assert found == (summed(rows) if weighted else dict.fromkeys(rows, 1))


@settings(max_examples=60)
@given(ROWS, st.randoms(use_true_random=False), st.booleans(), st.booleans())
def test_the_order_of_rows_changes_nothing(rows, random, directed, bipartite):
    timed = [(source, target, weight / 7, random.random()) for source, target, weight in rows]
    header = ("source", "target", "weight", "time")
    first, second = (
        loaded(written([header, *table], {}).encode(), directed=directed, bipartite=bipartite)
        for table in (timed, random.sample(timed, len(timed)))
    )
    assert (
        first.dataset.digest == second.dataset.digest
        and first.summary["cleaned"] == second.summary["cleaned"]
    )


@given(st.lists(IDS, min_size=1, unique=True))
def test_numbers_come_first_by_value_and_then_text(ids):
    expected = sorted(ids, key=lambda name: (0, int(name), name) if name.isdecimal() else (1, 0, name))
    assert [ids[position] for position in canonical_order(ids)] == expected


@settings(max_examples=300)
@given(st.text('ab012.-e \t\n\n\r,,;|"#%{}\0é\xa0', max_size=40), st.sampled_from(["", "source,target\n"]))
def test_any_text_is_read_or_refused_with_a_message(text, header):
    try:
        graph = loaded((header + text).encode()).dataset.graph
    except NodebenchError as refusal:
        assert "graph.txt" in str(refusal)
    else:
        assert graph.edge_count and all(graph.ids) and np.isfinite(graph.adjacency.data).all()


@given(st.lists(st.one_of(IDS, st.just("")), min_size=1, max_size=60), st.integers(0, 60))
def test_numbering_by_buckets_gives_each_text_one_number(texts, cut):
    column = pa.chunked_array([texts[:cut], texts[cut:]], pa.string())
    with patch.multiple(numbering, LONG=1, BATCH=7):
        found, codes = numbering.numbered(column)
    assert found.take(codes).to_pylist() == texts and len(found) == len(set(texts))
