"""Read every registered source again, benchmark those that changed, then write the cross-dataset report.

The run fails if a source is refused or missing, or if a benchmark that it started fails.
"""

from datetime import timedelta

from airflow.sdk import DAG, CronTriggerTimetable, TriggerRule

from nodebench.airflow import dags, forms, jobs, refreshing
from nodebench.airflow.step import DATASETS, RETRIES, Step

cron = jobs.schedule()

with DAG(
    jobs.REFRESH,
    schedule=None
    if cron == "off"
    else CronTriggerTimetable(cron, timezone="UTC", run_immediately=timedelta()),
    params=forms.refresh_form(),
    max_active_runs=1,
    default_args=RETRIES,
    tags=["nodebench"],
    doc_md=__doc__,
):
    registered = Step(task_id="registered", python_callable=refreshing.registered)
    reread = Step.partial(
        task_id="reread",
        python_callable=refreshing.reread,
        outlets=[DATASETS],
        map_index_template="{{ task.op_kwargs.name }}",
        **dags.in_pool(),
    ).expand(op_kwargs=registered.output)
    reread >> Step(
        task_id="overview",
        python_callable=refreshing.overview,
        inlets=[DATASETS],
        trigger_rule=TriggerRule.ALL_DONE,
    )
    dags.fail_run_if_any_fails([reread])
