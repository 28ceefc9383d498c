import os
from unittest import mock

import pytest
from deployments import write_graph

from nodebench import datasets, settings
from nodebench.airflow import answers, forms, jobs
from nodebench.datasets import versions
from nodebench.errors import NodebenchError


def options(**typed):
    return answers.study_options(answers.read(forms.benchmark_form(), typed))


def source(**typed):
    return answers.source(answers.read(forms.ingest_form(), typed))


@pytest.mark.parametrize(
    "typed",
    ["cn, +ppr", "cn +ppr\n", " CN;+ PPR ,", "cn\r\n\r\n+ppr", ["cn", "+ppr", ""], ["Cn, +Ppr"]],
)
def test_methods_as_people_type_them(typed):
    assert options(methods=typed).methods == ["cn", "+ppr"]


def test_a_methods_path_may_hold_spaces(tmp_path):
    (file := tmp_path / "my vectors.vec").write_text("1 2\na 0.5 0.5\n")
    builtin, attached = options(methods=f"cn, {file}").methods
    assert builtin == "cn"
    assert attached.endswith("/my vectors.vec")


def test_tasks_suites_and_budgets_as_people_type_them():
    chosen = options(tasks="Links, similarity", suite=" FULL ", budget=" 10m")
    assert (chosen.tasks, chosen.suite.name, chosen.budget) == (["links", "similarity"], "full", 600)


@pytest.mark.parametrize("empty", [None, "", " \n"])
def test_an_emptied_field_is_empty(empty):
    assert options(methods=empty, tasks=empty, budget=empty, suite=empty, options=empty) == options()
    with pytest.raises(NodebenchError, match="The field source is empty"):
        source(source=empty)


def test_a_file_whose_labels_field_is_emptied_is_read_without_them(tmp_path):
    edges, labels = write_graph(tmp_path, "graph")
    versions.register(versions.source_of(edges, labels))
    assert datasets.load(source(source=str(edges), labels="")).dataset.labels is None
    assert datasets.load(source(source=str(edges))).dataset.labels is not None
    assert datasets.load(source(source="Graph", labels="")).dataset.labels is not None


def test_a_misspelt_field_is_named():
    with pytest.raises(NodebenchError, match="no field 'sutie'"):
        options(sutie="full")


@pytest.mark.parametrize(
    ("message", "in_a_form"),
    [
        ("If that is right, pass --accept-changes.", "If that is right, set accept_changes."),
        (
            "See --separator and --source-column.",
            "See read_options.separator and read_options.source_column.",
        ),
        ("If they have one, run with --directed.", "If they have one, set direction."),
        ("Raise --time-limit, or choose a --task.", "Raise options.time_limit, or choose a tasks."),
        ("The id '--labels' is in a--seed.csv, not --unknown.",) * 2,
    ],
)
def test_errors_name_fields_and_not_flags(message, in_a_form):
    assert forms.naming_fields(message) == in_a_form


def test_a_runs_settings_change_only_what_they_name(home):
    with mock.patch.dict(os.environ, NODEBENCH_MIRROR="/mirror", NODEBENCH_SECRET_DB__PASSWORD="secret"):
        jobs.adopt_settings({"nodebench_memory_gb": 8})
        assert jobs.portable_settings() == {"MIRROR": "/mirror", "MEMORY_GB": "8"}
        jobs.adopt_settings({"MIRROR": ""})
        assert jobs.portable_settings() == {"MEMORY_GB": "8"}
        with pytest.raises(NodebenchError, match="NODEBENCH_STORE"):
            jobs.adopt_settings({"STORE": "elsewhere"})
        assert settings.home() == home
