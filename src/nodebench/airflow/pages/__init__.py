"""The Reports page that the plugin adds to Airflow, behind its login."""

from urllib.parse import urlencode

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse

from nodebench.airflow.pages import access, reading, uploading
from nodebench.airflow.pages.responses import airflow_root
from nodebench.errors import NodebenchError

app = FastAPI(dependencies=[Depends(access.may_read)], openapi_url=None)
app.include_router(reading.router)
app.include_router(uploading.router)


@app.exception_handler(HTTPException)
def refusal(request: Request, error: HTTPException) -> Response:
    """A browser without a login is sent to get one, and comes back to this address."""
    signed_out = error.status_code == 401 or error.detail == "Invalid JWT token"
    if signed_out and request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        here = f"{request.url.path}?{request.url.query}".rstrip("?")
        return RedirectResponse(f"{airflow_root(request)}/api/v2/auth/login?{urlencode({'next': here})}")
    return JSONResponse({"detail": error.detail}, error.status_code)


@app.exception_handler(NodebenchError)
def mistake(request: Request, error: NodebenchError) -> Response:
    return JSONResponse({"detail": str(error)}, 400)
