"""Read every registered source again, benchmark those that changed, then write the cross-dataset report."""

from datetime import timedelta

from airflow.sdk import DAG, CronTriggerTimetable, TriggerRule, task

from nodebench.airflow import jobs, steps, tasks

cron = jobs.schedule()

with DAG(
    jobs.REFRESH,
    schedule=None
    if cron == "off"
    else CronTriggerTimetable(cron, timezone="UTC", run_immediately=timedelta()),
    max_active_runs=1,
    default_args=steps.RETRIES,
    doc_md=__doc__,
) as dag:
    reread = task(
        tasks.reread, outlets=[steps.DATASETS], map_index_template="{{ task.op_kwargs.name }}", pool=jobs.POOL
    ).expand(name=task(tasks.registered)())
    ended = task.sensor(
        tasks.benchmarks_ended, mode="reschedule", poke_interval=10, trigger_rule=TriggerRule.ALL_DONE
    )
    reread >> ended() >> task(tasks.overview)()
    steps.fail_run_if_any_failed(dag)
