"""Read a graph and its labels, validate them, and store them as a new version, which starts a benchmark.

A dataset that fails validation is not stored, and the run's note says which rows failed and why.
"""

from airflow.sdk import DAG, PartitionedAtRuntime

from nodebench.airflow import forms, jobs, tasks
from nodebench.airflow.step import DATASETS, RETRIES, Step

with DAG(
    jobs.INGEST,
    schedule=PartitionedAtRuntime(),
    params=forms.ingest_form(),
    default_args=RETRIES,
    is_paused_upon_creation=False,
    tags=["nodebench"],
    doc_md=__doc__,
):
    Step(task_id="ingest", python_callable=tasks.ingest, outlets=[DATASETS], priority_weight=100)
