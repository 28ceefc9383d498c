"""The Reports page that the plugin adds to Airflow, behind its login."""

from pathlib import Path
from urllib.parse import quote

from airflow.api_fastapi.core_api.security import requires_authenticated
from fastapi import Depends, FastAPI, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse
from jinja2 import Environment, FileSystemLoader

from nodebench import settings
from nodebench.store import open_store

FILES = Path(__file__).parent / "pages"

# A report holds users' text and runs scripts. The sandbox gives it an origin of its own, so it can neither
# read Airflow's pages nor call its API as the user.
REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox; connect-src 'none'"
)
LIST_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
MEDIA_TYPES = {".html": "text/html", ".csv": "text/csv"}

app = FastAPI(dependencies=[Depends(requires_authenticated())], openapi_url=None)


def _headers(policy: str) -> dict[str, str]:
    return {
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }


@app.get("/frame.js")
def frame() -> Response:
    return FileResponse(FILES / "frame.js", media_type="text/javascript")


@app.get("/")
def listing() -> Response:
    from nodebench.pipeline import reporting

    templates = Environment(loader=FileSystemLoader(FILES), autoescape=True)
    page = templates.get_template("reports.html").render(
        reports=reporting.reports(),
        overview=open_store().exists(reporting.OVERVIEW_KEY) and reporting.OVERVIEW_KEY,
        mlflow=settings.mlflow_url(),
        quote=quote,
    )
    return HTMLResponse(page, headers=_headers(LIST_POLICY))


@app.get("/reports/{path:path}")
def stored_file(path: str) -> Response:
    store, key = open_store(), f"reports/{path}"
    media_type = MEDIA_TYPES.get(Path(key).suffix)
    if media_type is None or key not in store.keys("reports"):
        raise HTTPException(404, "There is no such report.")
    return Response(store.read(key), media_type=media_type, headers=_headers(REPORT_POLICY))
