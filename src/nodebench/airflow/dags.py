"""The tasks of a study, for nodebench's DAGs and for your own."""

from typing import Any

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import TaskGroup, TriggerRule

from nodebench.airflow import jobs, tasks
from nodebench.airflow.step import RETRIES, Step
from nodebench.pipeline import STAGES

# Later tasks go first, so that one study ends before the next takes over the workers.
DEFAULTS = RETRIES | {"weight_rule": "upstream"}


def benchmark(name: str, source: Any, *, group_id: str = "benchmark", **fields: Any) -> Any:
    """Add the tasks that ingest `source` as the dataset `name`, benchmark it and publish the winners.

    `fields` are those of the ingest form, such as `labels`, `methods` and `budget`. They and `source` may be
    templates or other tasks' results. Returns the result of the last task, whose `winners` holds each task's
    best method.
    """
    with TaskGroup(group_id, default_args=DEFAULTS):
        given = {"name": name, "source": source, **fields}
        ingest = Step(task_id="ingest", python_callable=tasks.ingest_for_own_dag, op_args=[given])
        return add_study(ingest.output).output


def in_pool() -> dict[str, str]:
    """For tasks that keep a core busy."""
    return {"pool": pool} if (pool := jobs.pool()) else {}


def add_study(job: Any = None) -> Step:
    """Plan and run each stage, then report. Returns the last task."""
    report = Step(
        task_id="report", python_callable=tasks.report, trigger_rule=TriggerRule.ALL_DONE, **in_pool()
    )
    chain: list[Any] = []
    for stage in STAGES:
        with TaskGroup(stage):
            if not chain:
                # One at a time, so that two runs cannot both find it their turn.
                plan = first = Step(
                    task_id="plan",
                    python_callable=tasks.begin,
                    op_args=[report.task_id, job],
                    max_active_tis_per_dag=1,
                )
            else:
                plan = chain[-1] >> Step(
                    task_id="plan",
                    python_callable=tasks.plan,
                    op_args=[first.task_id, stage],
                    trigger_rule=TriggerRule.ALL_DONE,
                )
            trials = Step.partial(
                task_id="trials",
                python_callable=tasks.run_group,
                op_args=[first.task_id],
                map_index_template="{{ task.op_kwargs.name }}",
                **in_pool(),
            ).expand(op_kwargs=plan.output)
        chain += [plan, trials]
    report.op_args = [first.task_id]
    chain[-1] >> report
    fail_run_if_any_fails(chain)
    return report


def fail_run_if_any_fails(watched: list[Any]) -> None:
    """Airflow judges a run by its last tasks, and ours go on after a failure so as to give a report.

    The scheduler settles an empty task by itself, so this one costs nothing.
    """
    watched >> EmptyOperator(task_id="no_failure", trigger_rule=TriggerRule.NONE_FAILED)
