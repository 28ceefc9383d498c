"""Who may do what. Airflow leaves a plugin's routes open to all unless they ask."""

from typing import Annotated

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import Depends, Header, HTTPException

from nodebench.airflow import jobs

may_read = requires_access_dag("GET", DagAccessEntity.RUN, jobs.BENCHMARK)
_may_trigger = requires_access_dag("POST", DagAccessEntity.RUN, jobs.INGEST)


def _sent_by_our_page(x_requested_with: Annotated[str, Header()] = "") -> None:
    """The login is a cookie, which any page on this host could send along. Only our own can add a header."""
    if x_requested_with != "nodebench":
        raise HTTPException(403, "This request needs the header X-Requested-With: nodebench.")


MAY_CHANGE = [Depends(_may_trigger), Depends(_sent_by_our_page)]
