"""Run a dataset's missing trials, select the best settings, write the report and publish the winners.

A new version of a dataset starts it, and so does the form. A failing method fails its own task and, at the
end, the run; the other methods and the report go on. The note of a failed run gives the reason.
"""

from airflow.sdk import DAG, PartitionedAssetTimetable

from nodebench.airflow import dags, forms, jobs
from nodebench.airflow.step import DATASETS

with DAG(
    jobs.BENCHMARK,
    schedule=PartitionedAssetTimetable(assets=DATASETS, batch_asset_events=False),
    params=forms.benchmark_form(),
    default_args=dags.DEFAULTS,
    is_paused_upon_creation=False,
    tags=["nodebench"],
    doc_md=__doc__,
):
    dags.add_study()
