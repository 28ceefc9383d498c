import csv
import io
import json
import re

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from report.sample import HOSTILE, everything

from nodebench import report
from nodebench.blocks import Cell, Span, Table, number
from nodebench.report.exports import csv_text, latex_text, table_csv, table_latex

AWKWARD = st.text(alphabet=" \t\r\n=+-@'\",;\\{}%&$#^_~[*<aé1", max_size=8)
HEADER = "dataset,task,protocol,method,params,metric,value,ci_low,ci_high,seconds,peak_mb,status"


@given(st.lists(AWKWARD, min_size=2, max_size=4))
@example(["=1+1", " @SUM(A1)", "a\r=1+1", "-2+3", "\t1"])
def test_csv_keeps_each_text_in_one_cell_that_is_no_formula(texts):
    _, row = csv.reader(io.StringIO(csv_text(["a", "b"], [texts]), newline=""))
    for text, cell in zip(texts, row, strict=True):
        assert cell in (text, f"'{text}")
        assert not cell.lstrip().startswith(("=", "+", "-", "@"))


def test_csv_leaves_plain_text_and_numbers_alone():
    assert csv_text(["id", "x", "y"], [["007", -0.25, float("nan")]]) == "id,x,y\n007,-0.25,\n"


@given(AWKWARD)
@example("\\input{secret} ^^5c\n\n[1em]")
def test_latex_leaves_no_active_character(text):
    harmless = r"\\text(backslash|asciicircum|asciitilde|less)\{\}|\\[&%$#_{}]|\{[\[\]*]\}"
    assert not set(re.sub(harmless, "", latex_text(text))) & set("\\{}%&$#^_~[*<\n\r")


def test_a_table_downloads_without_its_drawing():
    rows = [["a_b", Span(0, 0.5, 1), number(-0.12345, tone="best")], ["=1+1", "", Cell()]]
    table = Table("Scores", ["Name", "", "Gain, %"], rows)
    assert table_csv(table) == 'Name,"Gain, %"\na_b,-0.12345\n\'=1+1,\n'
    assert table_latex(table).splitlines() == [
        r"\begin{tabular}{lr}",
        r"\hline",
        r"Name & Gain, \% \\",
        r"\hline",
        r"a\_b & \textbf{-0.123} \\",
        r"=1+1 &  \\",
        r"\hline",
        r"\end{tabular}",
    ]


def test_results_have_a_row_per_method_and_metric_at_the_selected_setting():
    study = everything()
    results = report.results_table(study)
    assert ",".join(results.columns) == HEADER
    assert not results.duplicated(["task", "protocol", "method", "metric"]).any()
    assert set(results.protocol) == {"held-out", "random", "train-30", "train-80", "train-90"}

    netmf = results[results.method == "netmf"].set_index("metric")
    assert set(netmf.index) == {"precision", "map", "recall", "f_score", "pres"}
    assert json.loads(netmf.params["map"]) == {"dim": 128}
    trial = study.contests[0].entries["netmf"][1]
    assert netmf.value.to_dict() == pytest.approx(trial.protocol.summarise(trial.outcome.table)["test"])
    assert (netmf.ci_low <= netmf.value).all() and (netmf.value <= netmf.ci_high).all()
    assert set(zip(netmf.seconds, netmf.peak_mb, netmf.status, strict=True)) == {(2, 40, "finished")}

    (failed,) = results[results.method == "atp"].itertuples()
    assert (failed.status, failed.metric, pd.isna(failed.value)) == ("failed", "precision", True)


def test_the_results_csv_is_safe_for_spreadsheets_and_the_table_is_untouched():
    study = everything(hostile=True)
    text, results = report.results_csv(study), report.results_table(study)
    assert text.splitlines()[0] == HEADER
    assert HOSTILE[1] in set(results.method)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text)), results.replace("=1+1", "'=1+1"))
