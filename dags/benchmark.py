"""Run a dataset's missing trials, select the best settings, write the report and publish the winners.

A new version of a dataset starts it, and so does the form. A failing method fails its own task and, at the
end, the run; the other methods and the report go on.
"""

from airflow.sdk import DAG, PartitionedAssetTimetable, TaskGroup, TriggerRule, task

from nodebench.airflow import forms, jobs, steps, tasks
from nodebench.pipeline import Stage, in_order

with DAG(
    jobs.BENCHMARK,
    schedule=PartitionedAssetTimetable(assets=steps.DATASETS, batch_asset_events=False),
    params=forms.benchmark_form(),
    # Later tasks go first, so that one study ends before the next takes over the pool.
    default_args=steps.RETRIES | {"weight_rule": "upstream"},
    doc_md=__doc__,
) as dag:
    job = task.sensor(tasks.take_turn, mode="reschedule", poke_interval=10, max_active_tis_per_dag=1)()

    chain = [job]

    def add_stage(stage: Stage) -> None:
        with TaskGroup(stage) as trials:
            planned = task(tasks.plan, trigger_rule=TriggerRule.ALL_DONE)(job, stage)
            for slots in jobs.sizes():
                groups = task(tasks.groups_taking, task_id=f"size_{slots}")(slots, planned, job)
                task(
                    tasks.run_group,
                    task_id=f"trials_{slots}",
                    task_display_name=f"trials ({slots} {'slot' if slots == 1 else 'slots'})",
                    map_index_template="{{ task.op_kwargs.group.name }}",
                    pool=jobs.POOL,
                    pool_slots=slots,
                ).partial(job=job).expand(group=groups)
        chain[-1] >> planned
        chain.append(trials)

    def add_report() -> None:
        # Refitting a winner may need all the memory.
        report = task(
            tasks.report, trigger_rule=TriggerRule.ALL_DONE, pool=jobs.POOL, pool_slots=jobs.slots()
        )
        chain[-1] >> report(job)

    in_order(add_stage, add_report)
    steps.fail_run_if_any_failed(dag)
