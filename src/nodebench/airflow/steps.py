"""What every task has in common: retries, a link to MLflow, and a plain message when it fails."""

import logging
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from airflow.sdk import Asset, TriggerRule, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from nodebench.airflow import jobs
from nodebench.errors import NodebenchError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

DATASETS = Asset("nodebench_datasets")
"""Partitioned by dataset name. An event carries the job to run on the new version."""

# About five minutes of outage are bridged.
RETRIES = {"retries": 5, "retry_delay": timedelta(seconds=5), "retry_exponential_backoff": 2}

log = logging.getLogger(__name__)


def task_instance() -> Any:
    return get_current_context()["ti"]


def link_to(url: str) -> None:
    task_instance().xcom_push(jobs.MLFLOW_URL, url)


def step(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """An error that is the user's to fix ends the task at once. Any other is retried."""

    @wraps(work)
    def reporting(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            return work(*arguments, **named)
        except (AirflowSkipException, AirflowFailException):
            raise
        except NodebenchError as error:
            log.error("%s", error)
            task_instance().xcom_push(jobs.PROBLEM, str(error))
            raise AirflowFailException(str(error)) from None
        except Exception as error:
            task_instance().xcom_push(jobs.PROBLEM, f"{type(error).__name__}: {error}")
            raise

    return reporting


def fail_run_if_any_failed(dag: Any) -> None:
    """Airflow judges a run by its last tasks, and ours go on after a failure so as to give a report."""

    @task(task_id=jobs.WATCHER, trigger_rule=TriggerRule.ONE_FAILED, retries=0)
    def watcher() -> None:
        raise AirflowFailException("Another task of this run failed.")

    others = list(dag.tasks)
    others >> watcher()
