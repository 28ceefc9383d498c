"""What every task has in common: retries, a link to MLflow, and a plain message when it fails."""

import logging
import re
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import Asset, BaseOperatorLink, get_current_context
from airflow.sdk.configuration import conf
from airflow.sdk.exceptions import AirflowFailException, AirflowRescheduleException, AirflowSkipException

from nodebench import settings
from nodebench.airflow import forms, jobs, uploads
from nodebench.errors import NodebenchError, Outage

DATASETS = Asset("nodebench_datasets")
"""Partitioned by dataset name. An event carries the job to run on the new version."""

# About five minutes of outage are bridged.
RETRIES = {"retries": 5, "retry_delay": timedelta(seconds=5), "retry_exponential_backoff": 2}


log = logging.getLogger(__name__)


class MlflowLink(BaseOperatorLink):
    name = "MLflow runs"
    xcom_key = "mlflow_url"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return operator.mlflow_url or settings.mlflow_url()


class Step(PythonOperator):
    """An error that is the user's to fix ends the task at once. Any other is retried."""

    custom_operator_name = jobs.OPERATOR
    operator_extra_links = (MlflowLink(),)
    mlflow_url = ""

    def execute(self, context: Any) -> Any:
        this = context["ti"]
        if this.try_number > 1 and (context["dag_run"].note or "").startswith(jobs.FAILED):
            this.update_dagrun_note("")
        self.show_return_value_in_logs = False
        try:
            return super().execute(context)
        except AirflowSkipException, AirflowRescheduleException:
            raise
        except Outage as error:
            _explain(str(error), context, final=this.try_number > this.max_tries)
            raise
        except NodebenchError as error:
            reason = _explain(uploads.by_their_names(str(error)), context, final=True)
        except Exception as error:
            _explain(f"{type(error).__name__}: {error}", context, final=this.try_number > this.max_tries)
            raise
        raise AirflowFailException(reason)


def _explain(message: str, context: Any, *, final: bool) -> str:
    """Put the reason where users look first: in the run's note, the log and XCom."""
    this, reason = context["ti"], forms.naming_fields(message)
    log.error("%s", reason)
    this.xcom_push(jobs.PROBLEM, reason)
    this.xcom_push(jobs.PROBLEM_WITH_FLAGS, message)
    if final and this.dag_id in jobs.DAGS and not context["dag_run"].note:
        # Notes are Markdown, and a reason quotes users' text.
        this.update_dagrun_note(jobs.FAILED + re.sub(r"([][<>*`\\])", r"\\\1", reason.partition("\n")[0]))
    return reason


def task_instance() -> Any:
    return get_current_context()["ti"]


def link_to(url: str) -> None:
    """The link appears when the task ends."""
    get_current_context()["task"].mlflow_url = url


def page_url(path: str) -> str:
    """An address below the Reports page."""
    airflow = conf.get("api", "base_url", fallback="") or settings.airflow_url()
    return f"{airflow.rstrip('/')}{jobs.PAGES}/{path}"


def look_again_later() -> NoReturn:
    """Free the worker meanwhile. Every look costs a task's start, so they grow rarer."""
    looks = min(get_current_context()["task_reschedule_count"], 12)
    raise AirflowRescheduleException(datetime.now(UTC) + timedelta(seconds=2 * 1.3**looks))
