"""The list of verdicts, a dataset's history, and the stored reports and validation pages.

The pipeline is imported inside the functions, since every Airflow process loads the plugin.
"""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse

from nodebench import settings
from nodebench.airflow import forms, uploads
from nodebench.airflow.pages import access
from nodebench.airflow.pages.responses import FILES, own_page, sandboxed
from nodebench.store import open_store

router = APIRouter()


@router.get("/static/{name}")
def static(name: str) -> Response:
    files = {file.name: file for file in (FILES / "static").iterdir()}
    if name not in files:
        raise HTTPException(404, "There is no such file.")
    return FileResponse(files[name], headers={"Cache-Control": "no-cache"})


def _names() -> list[str]:
    from nodebench.datasets import versions
    from nodebench.pipeline import history

    return sorted({*versions.names(), *history.datasets()})


def _state(name: str) -> dict[str, Any]:
    from nodebench.datasets import versions
    from nodebench.pipeline import history

    main, latest = history.main(name), versions.latest(name)
    stale = history.staleness(name) or versions.problem(name)
    return {
        "name": name,
        "main": main,
        "stale": stale,
        "reason": stale and forms.naming_fields(uploads.by_their_names(stale.reason)),
        "docs_key": (stale and stale.docs_key) or (latest and latest.docs_key),
    }


@router.get("/")
def listing(request: Request) -> Response:
    states = [_state(name) for name in _names()]
    return own_page(request, "reports.html", datasets=states, mlflow=settings.mlflow_url())


@router.get("/datasets/{name}")
def dataset(request: Request, name: str) -> Response:
    from nodebench.datasets import versions
    from nodebench.pipeline import history

    if name not in _names():
        raise HTTPException(404, "There is no such dataset.")
    stored = versions.history(name)
    return own_page(
        request,
        "dataset.html",
        dataset=_state(name),
        studies=history.studies(name),
        versions=stored,
        numbers={version.digest: number for number, version in enumerate(stored, start=1)},
    )


@router.post("/datasets/{name}/main/{study}", dependencies=access.MAY_CHANGE)
def make_main(name: str, study: str) -> dict[str, str]:
    from nodebench.pipeline import history

    if name not in _names() or study not in [record.id for record in history.studies(name)]:
        raise HTTPException(404, "There is no such study.")
    return {"main": history.make_main(name, study).id}


@router.get("/reports/overview.html")
def overview() -> Response:
    from nodebench.pipeline import history

    return sandboxed(history.overview_html())


@router.get("/reports/{name}/{study}/{file}")
def report(name: str, study: str, file: str) -> Response:
    from nodebench.pipeline import history

    key = f"reports/{name}/{study}/{file}"
    for record in history.studies(name) if name in _names() else []:
        media_types = {record.report_key: "text/html", record.results_key: "text/csv"}
        if key in media_types:
            return sandboxed(history.read_file(record, file), media_types[key])
    raise HTTPException(404, "There is no such report.")


@router.get("/validation")
def validation(of: str) -> Response:
    from nodebench.datasets import versions

    if of not in open_store().keys("data-docs"):
        raise HTTPException(404, "There is no such validation page.")
    return sandboxed(versions.validation_page(of))
