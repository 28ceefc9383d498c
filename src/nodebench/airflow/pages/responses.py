"""Pages with the headers that keep users' text from acting as code."""

from pathlib import Path
from typing import Any

from fastapi import Request, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from nodebench.airflow import jobs

FILES = Path(__file__).parent

OWN_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'self'"
)
# A report holds users' text and runs scripts. The sandbox gives it an origin of its own, so it can neither
# read Airflow's pages nor call its API as the user.
SANDBOX_POLICY = (
    "sandbox allow-scripts allow-downloads allow-modals allow-popups allow-popups-to-escape-sandbox; "
    "connect-src 'none'"
)

_templates = Environment(
    loader=FileSystemLoader(FILES / "templates"), autoescape=True, undefined=StrictUndefined
)


def airflow_root(request: Request) -> str:
    """The path that Airflow is served under, if any."""
    return request.scope["root_path"].removesuffix(jobs.PAGES)


def _response(content: str | bytes, media_type: str, policy: str) -> Response:
    headers = {
        "Content-Security-Policy": policy,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    return Response(content, media_type=media_type, headers=headers)


def own_page(request: Request, template: str, **values: Any) -> Response:
    airflow = airflow_root(request)
    page = _templates.get_template(template).render(airflow=airflow, root=airflow + jobs.PAGES, **values)
    return _response(page, "text/html", OWN_POLICY)


def sandboxed(content: str | bytes, media_type: str = "text/html") -> Response:
    return _response(content, media_type, SANDBOX_POLICY)
