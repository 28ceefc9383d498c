"""Taking a user's files. The ingest DAG reads them: the page's script triggers it through Airflow's own API."""

import tempfile
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from nodebench import tasks
from nodebench.airflow import forms, jobs, places, uploads
from nodebench.airflow.pages import access
from nodebench.airflow.pages.responses import own_page
from nodebench.errors import NodebenchError

SWITCHES = ("bipartite", "header")
TYPED_OPTIONS = (
    *("source_column", "target_column", "weight_column", "time_column", "min_weight", "ids"),
    *("separator", "encoding", "sheet", "label_column", "label_side", "label_separator", "feature_columns"),
)

router = APIRouter()


@router.get("/upload")
def form(request: Request) -> Response:
    from nodebench.datasets import limits, versions

    return own_page(
        request,
        "upload.html",
        limit=limits.largest_file(),
        known={"datasets": versions.names(), "ingest": jobs.INGEST, "benchmark": jobs.BENCHMARK},
        switches=SWITCHES,
        typed_options=TYPED_OPTIONS,
        tasks=tasks.names(),
        methods=forms.method_names(),
        suites=forms.suite_names(),
    )


def _check_size(name: str, size: int) -> None:
    from nodebench.datasets import limits

    try:
        limits.check_size(name, size)
    except NodebenchError as error:
        raise HTTPException(413, str(error)) from None


@router.put("/uploads", dependencies=access.MAY_CHANGE)
async def receive(request: Request, name: str) -> dict[str, object]:
    """The body is the file. It is written to disk as it comes, and only once the sender is known."""
    if ".py" in name.lower()[-4:]:  # a form could name it as a method, and so run it
        raise HTTPException(415, f"{name} is a program. Upload a graph, labels or features.")
    await run_in_threadpool(_check_size, name, int(request.headers.get("content-length", 0)))
    with tempfile.NamedTemporaryFile(prefix="nodebench-upload-") as file:
        async for chunk in request.stream():
            _check_size(name, file.tell() + len(chunk))
            await run_in_threadpool(file.write, chunk)
        file.flush()
        location = await run_in_threadpool(uploads.keep, Path(file.name), name)
    return {"location": location, "sent_from": await run_in_threadpool(places.store_here)}
