"""Text tables as people and programs write them."""

import subprocess
import sys
from datetime import UTC, datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from datasets.views import drawn, edges, notes, times

from nodebench.datasets import load
from nodebench.errors import NodebenchError

PLAIN = {
    "commas": "ann,bob\nbob,cy\n",
    "semicolons": "ann;bob\nbob;cy",
    "tabs": "ann\tbob\r\nbob\tcy\r\n",
    "pipes": "ann|bob\rbob|cy\r",
    "padded": "   ann    bob \n bob\t cy\n",
    "spaces around ids": "ann , bob\n bob,\xa0cy \n",
    "comments": "# made by hand\n% twice\nann bob\n  # between\nbob cy # after\n",
    "byte-order mark": "\ufeffsource,target\nann,bob\nbob,cy\n",
    "title": "Friends in 2024\n\nFrom,To\nann,bob\n\nbob,cy\n,\n,\n",
    "export details": "Exported,2024-01-31\nRows,2\n\nsource,target\nann,bob\nbob,cy\n",
    "Excel's separator line": "sep=;\nsource;target\nann;bob\nbob;cy\n",
    "margin": ",source,target,\n,ann,bob,\n,bob,cy,\n",
    "extra columns": "note,target,colour,source\nhi,bob,red,ann\n,cy,,bob\n",
    "totals": "source,target,weight\nann,bob,1\nbob,cy,1\nTotal,,2\n",
    "joined files": "src,dst\nann,bob\nsrc,dst\nbob,cy\n",
    "quoted": '"source","target"\n"ann","bob"\n"bob", "cy"\n',
    "quoted line end": 'source,target,note\nann,bob,"two\nlines, and a ""word"""\nbob,cy,\n',
    "header in a comment": "# weight target source\n1 bob ann\n1 cy bob\n",
    "R write.csv": '"","from","to"\n"1","ann","bob"\n"2","bob","cy"\n',
    "R write.table": '"from" "to"\n"2" "ann" "bob"\n"5" "bob" "cy"\n',
    "R without names": '"V1","V2"\n"ann","bob"\n"bob","cy"\n',
    "letters": "u,v\nann,bob\nbob,cy\n",
    "pandas read and saved again": "Unnamed: 0,a,b\n0,ann,bob\n1,bob,cy\n",
    "German": "Von;Nach\nann;bob\nbob;cy\n",
    "Neo4j": ":START_ID,role,:END_ID,:TYPE\nann,x,bob,KNOWS\nbob,y,cy,KNOWS\n",
    "triples": "ann\tknows\tbob\nbob\tlikes\tcy\n",
    "dashes": "ann -- bob\nbob -- cy\n",
    "Markdown": "| source | target |\n|---|---|\n| ann | bob |\n| bob | cy |\n",
    "fenced": "```csv\nsource,target\nann,bob\nbob,cy\n```\n",
    "psql": " source | target\n--------+-------\n ann | bob\n bob | cy\n(2 rows)\n",
    "matrix": ",ann,bob,cy\nann,0,1,\nbob,1,0,1\ncy,,1,0\n",
    "matrix in another order": ",cy,ann,bob\nann,0,0,1\nbob,1,1,0\ncy,0,0,1\n",
    "matrix without row names": "ann,bob,cy\n0,1,0\n1,0,1\n0,1,0\n",
    "R's matrix": '"ann" "bob" "cy"\n"ann" 0 1 0\n"bob" 1 0 1\n"cy" 0 1 0\n',
}

WEIGHTED = {
    "third column": "1 2 0.5\n2 3 2\n",
    "named": "Weight (kg),source,target\n5e-1,1,2\n2.0,2,3\n",
    "decimal comma": "source;target;weight\n1;2;0,5\n2;3;2\n",
    "decimal comma between spaces": "1 2 0,5\n2 3 2\n",
    "quoted decimal comma": 'source,target,weight\n1,2,"0,5"\n2,3,2\n',
    "NetworkX": "1 2 {'colour': 'red', 'weight': np.float64(0.5)}\n2 3 {'weight': 2, 'x': [1, 2]}\n",
    "R without names": '"","V1","V2","V3"\n"1",1,2,0.5\n"2",2,3,2\n',
    "MovieLens": "1::2::0.5::978300760\n2::3::2::978302109\n",
}

REFUSED = [
    ("source,target,weight\na,b,1\nb,c,-2\n", r"row 3 \('b' - 'c', weight -2\): the weight is negative"),
    ("# note\n\na b 1\nb c heavy\nc d 2\n", r"row 4 .*'heavy'.*not a number"),
    ("source,target,weight\na,b,1\nb,c,\n", r"row 3 .*not a number"),
    ("source,target,weight\na,b,NaN\n", r"row 2 .*not a number"),
    ("source,target,weight\na,b,inf\n", r"row 2 .*infinite"),
    ("source;target;weight\na;b;1,234\n", r"row 2 .*'1,234'.*not a number"),
    ('a,b,"1,500"\nb,c,"2,000"\n', r"row 1 .*not a number"),
    ("1,2\n#N/A,3\n", r"row 2 .*the source is empty"),
    ("1,2\n2,NULL\n", r"row 2 .*the target is empty"),
    ("4,5\n1.23457E+15,5\n", r"row 2: an id is a long number that was rounded"),
    ("source,target,date\na,b,2024-01-31\nb,c,\n", r"row 3: '' in column 'date' is not a time"),
    ("source,target\na,b\nc,\n", r"row 3 .*the target is empty"),
    ("source,target\n,b\nc,d\n", r"row 2 .*the source is empty"),
    ("1,,5\n2,,6\n", r"row 1 .*the target is empty"),
    ("1 2\n3\n4 5\n", r"row 2 .*an endpoint is missing"),
    ("a\nb\nc\n", r"not two columns"),
    ("", r"the graph is empty"),
    ("source,target\n", r"the graph is empty"),
    ("a b 0\nb c 0\n", r"the graph is empty"),
    ("a b\nNew York c\nc d\n", r"row 2: 3 cells where 2 are expected"),
    ("source,target\na,b\nSmith, J.,c\n", r"row 3: 3 cells where 2 are expected"),
    ('a,b\n"c,d\ne,f\n', r"row 2: a quotation mark is not closed"),
    ("(1, 2)\n(2, 3)\n", r"row 1: '\(1' looks like part of a tuple"),
    ("1: 2 3\n2: 3 4\n", r"row 1: '1:' looks like"),
    ("<!DOCTYPE html><html>Sign in, please</html>", r"is a web page"),
    ('{"nodes": [1, 2], "links": []}', r"JSON"),
    ("source,target\na,b\nJosé,b\n".encode("cp1252"), r"row 3: this is not UTF-8.*--encoding"),
]


@pytest.mark.parametrize("form", PLAIN)
def test_forms_of_one_graph(read, form):
    assert edges(read(PLAIN[form])) == drawn("ann-bob bob-cy")


@pytest.mark.parametrize("form", WEIGHTED)
def test_forms_of_one_weighted_graph(read, form):
    assert edges(read(WEIGHTED[form])) == drawn("1-2=0.5 2-3=2")


@pytest.mark.parametrize(("content", "message"), REFUSED)
def test_a_refusal_names_the_file_the_row_and_the_cause(read, content, message):
    with pytest.raises(NodebenchError, match=rf"graph\.csv.*{message}"):
        read(content)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
def test_unicode_exports_need_no_option(read, encoding):
    assert edges(read("source\ttarget\r\nJosé\t李\r\n".encode(encoding))) == drawn("José-李")


def test_a_named_encoding_serves_edges_and_labels(read):
    loaded = read("José;Zoë\n".encode("cp1252"), labels="José;grün\n".encode("cp1252"), encoding="cp1252")
    assert edges(loaded) == drawn("José-Zoë") and loaded.dataset.labels.names == ("grün",)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("header", [True, False])
def test_ids_are_text(read, separator, header):
    ids = ["007", "7", "7.0", "NA", "null", "1e5", "12345678901234567891", "12345678901234567892", "New York"]
    ids += ["two  spaces", "李", "Леви", "مريم", "🙂", "O'Neil", 'six"', "-1", "True", "a#b", "5%"]
    ring = list(zip(ids, ids[1:] + ids[:1], strict=True))
    rows = [("source", "target")] * header + ring
    assert set(edges(read("\n".join(map(separator.join, rows)), directed=True))) == set(ring)


def test_both_spellings_of_an_accent_are_one_id(read):
    assert edges(read("Jos\xe9,a\nJose\u0301,b\n")) == drawn("Jos\xe9-a Jos\xe9-b")


def test_hashtags_are_ids(read):
    assert set(edges(read("#ai,#ml\n#ml,#data\n# a comment\n", directed=True))) == {
        ("#ai", "#ml"),
        ("#ml", "#data"),
    }


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("Ann,bob\nann,bob\n", "'Ann' and 'ann' look alike"),
        ("source,target,distance\na,b,5\n", "Not used: column 'distance'"),
    ],
)
def test_a_doubtful_reading_is_noted(read, content, note):
    assert note in notes(read(content))


@pytest.mark.parametrize(
    "content",
    [
        "node1,node2\nnode2,node3\n",
        "V1,V2\nV3,V4\n",
        "user_1,user_a\nuser_2,user_3\n",
        "a,b\nc,d\n",
        "0,1\n5,6\n",
    ],
)
def test_a_first_edge_that_looks_like_a_header_is_kept(read, content):
    assert read(content).summary["edges"] == 2


def test_options_overrule_every_guess(read):
    table = "p,q,r,s\n1,2,3,4\n5,6,7,8\n"
    loaded = read(table, source_column="R", target_column=1, weight_column="q", time_column=4, directed=True)
    assert edges(loaded) == drawn("3-1=2 7-5=6") and times(loaded) == {("3", "1"): 4, ("7", "5"): 8}
    assert edges(read("a b -1\n", weight_column="none")) == drawn("a-b")
    assert edges(read("wer,wen\nann,bob\n", header=True)) == drawn("ann-bob")
    assert edges(read("source,target\n", header=False)) == drawn("source-target")
    assert edges(read("a->b\nb->c\n", separator="->")) == drawn("a-b b-c")
    assert edges(read("a,1 b,2\n", separator="space")) == {("a,1", "b,2"): 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"source_column": "who"},
            "no column 'who' for --source-column. It has the columns 'source', 'target'",
        ),
        ({"separator": "tabs"}, "--separator must be"),
        ({"encoding": "ansi-ish"}, "is no encoding"),
        ({"colour": "red"}, "Bad read option. colour"),
    ],
)
def test_a_bad_option_is_explained(read, options, message):
    with pytest.raises(NodebenchError, match=message):
        read("source,target\na,b\n", **options)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("columns", [["source", "target", "weight"], None])
def test_what_pandas_writes(read, separator, index, columns):
    frame = pd.DataFrame([("ann", "bob", 0.5), ("bob", "cy", 2), ("cy", "ann", 3)], columns=columns)
    assert edges(read(frame.to_csv(sep=separator, index=index))) == drawn("ann-bob=0.5 bob-cy=2 ann-cy=3")


def test_an_index_without_a_header_is_neither_an_end_nor_a_weight(read):
    assert edges(read("0,ann,bob\n1,bob,cy\n2,cy,ann\n")) == drawn("ann-bob bob-cy ann-cy")


@pytest.mark.parametrize("data", [True, False, ["weight"]])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("graph", [nx.les_miserables_graph(), nx.karate_club_graph(), nx.petersen_graph()])
def test_what_networkx_writes(read, graph, data, delimiter):
    expected = {
        tuple(sorted(map(str, ends))): weight if data else 1
        for *ends, weight in graph.edges(data="weight", default=1)
    }
    assert edges(read("\n".join(nx.generate_edgelist(graph, delimiter, data)))) == expected


@pytest.mark.parametrize("size", [3, 4, 12])
@pytest.mark.parametrize("weights", [1, 2.5])
def test_adjacency_matrices_as_numpy_and_pandas_write_them(write, size, weights):
    path = write("")
    matrix = nx.to_numpy_array(nx.path_graph(size)) * (weights if size > 4 else 1)
    expected = load(matrix).dataset.digest
    np.savetxt(path, matrix)
    assert load(path).dataset.digest == expected
    pd.DataFrame(matrix).to_csv(path)
    assert load(path).dataset.digest == expected
    if size > 4:
        pd.DataFrame(matrix).to_csv(path, index=False)
        assert load(path).dataset.digest == expected


def test_a_table_of_users_by_items(read):
    loaded = read(",i1,i2,i3\nu1,0,4,0\nu2,5,0,1\nu3,0,0,2\n")
    assert loaded.summary["bipartite"] and edges(loaded) == drawn("u1-i2=4 u2-i1=5 u2-i3 u3-i3=2")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("1706659200", "1706745600"),
        ("1706659200000", "1706745600000"),
        ("1706659200.5", "1706745600.25"),
        ("1999", "2024"),
        ("20240131", "20240201"),
        ("2024-01-31", "2024-02-01"),
        ("31/01/2024", "01/02/2024"),
    ],
)
def test_a_timestamp_is_not_taken_for_a_weight(read, first, second):
    loaded = read(f"a,b,{first}\nb,c,{second}\n")
    assert not loaded.summary["weighted"] and "as times, not weights" in notes(loaded)
    assert times(loaded)["a", "b"] < times(loaded)["b", "c"]


@pytest.mark.parametrize(
    "date", ["2024-01-31", "2024-01-31T01:00:00+01:00", "31.01.2024", "1/31/2024 12:00 AM", "31 Jan 2024"]
)
def test_dates_become_seconds_in_utc(read, date):
    assert (
        times(read(f"source,target,date\na,b,{date}\n"))["a", "b"]
        == datetime(2024, 1, 31, tzinfo=UTC).timestamp()
    )


def test_a_date_before_the_ends(read):
    loaded = read("2024-01-31,1,2\n2024-02-01,2,3\n")
    assert edges(loaded) == drawn("1-2 2-3") and loaded.summary["timed"]


def test_an_ambiguous_date_is_never_guessed(read):
    table = "source,target,date\na,b,01/02/2024\n"
    with pytest.raises(NodebenchError, match="row 2: '01/02/2024' could have its day or its month first"):
        read(table)
    assert (
        times(read(table, date_format="%d/%m/%Y"))["a", "b"] == datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    )


@pytest.mark.parametrize("weight", ["1,500.5", "1.500,5", "1 500,5", "1'500.5", "1500,5", "$1,500.50"])
def test_a_weight_whose_marks_are_clear(read, weight):
    assert edges(read(f"source;target;weight\na;b;{weight}\nb;c;2\n")) == drawn("a-b=1500.5 b-c=2")


def test_a_small_file_imports_no_heavy_library(write):
    code = "import sys; from nodebench.datasets import load; load(sys.argv[1], labels=sys.argv[2]); print(*sys.modules)"
    files = write("source,target,weight,date\na,b,2,2024-01-31\n"), write("a,x\nb,y\n", "labels.csv")
    modules = set(subprocess.check_output([sys.executable, "-c", code, *files], text=True).split())
    assert not modules & {"networkx", "great_expectations", "boto3", "httpx", "pooch", "scipy.io"}
