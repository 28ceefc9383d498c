"""Read a graph and its labels, validate them, and store them as a new version, which starts a benchmark.

A dataset that fails validation is not stored, and the task's log says which rows failed and why.
"""

from airflow.sdk import DAG, PartitionedAtRuntime, task

from nodebench.airflow import forms, jobs, steps, tasks

with DAG(
    jobs.INGEST,
    schedule=PartitionedAtRuntime(),
    params=forms.ingest_form(),
    default_args=steps.RETRIES,
    doc_md=__doc__,
):
    task(tasks.ingest, outlets=[steps.DATASETS], pool=jobs.POOL, priority_weight=100)()
