"""A listener in the scheduler. Airflow would leave a task whose pool is missing waiting for ever."""

from typing import Any

from airflow.listeners import hookimpl
from sqlalchemy import select
from sqlalchemy.orm import object_session

from nodebench.airflow import jobs


@hookimpl
def on_dag_run_running(dag_run: Any, msg: str) -> None:
    from airflow.models import Pool, TaskInstance

    session = object_session(dag_run)
    if session is None:
        return
    missing = session.scalar(
        select(TaskInstance.pool)
        .filter_by(dag_id=dag_run.dag_id, run_id=dag_run.run_id, custom_operator_name=jobs.OPERATOR)
        .where(TaskInstance.pool.not_in(select(Pool.pool)))
        .limit(1)
    )
    if missing:
        dag_run.set_state("failed")
        dag_run.note = (
            f"{jobs.FAILED}Airflow has no pool named {missing}. Create it with "
            f"`airflow pools set {missing} 4 nodebench`, or unset NODEBENCH_POOL."
        )
