"""Sections become one HTML file that needs nothing else."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from pathlib import Path

import jinja2

from nodebench import settings
from nodebench.blocks import Figure, Section
from nodebench.report.charts import THEME, VEGA_LITE
from nodebench.report.exports import table_csv, table_latex
from nodebench.store import FolderStore

TEMPLATES = Path(__file__).parent / "templates"


@cache
def chart_library() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script. Bundling takes two seconds, so it is kept on disk."""
    folder, key = (
        FolderStore(settings.home() / "cache"),
        f"vega-{VEGA_LITE}-{version('vl-convert-python')}.js",
    )
    if not folder.exists(key):
        import vl_convert

        # The stub wrongly requires a snippet.
        bundle = vl_convert.javascript_bundle(vl_version=VEGA_LITE)  # type: ignore[call-arg]
        folder.write(key, bundle.encode())
    return folder.read(key).decode()


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(csv=table_csv, latex=table_latex)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("page.html")


def _fingerprint(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def html(title: str, subtitle: Sequence[str], sections: Iterable[Section], mlflow: str = "") -> str:
    filled = [
        replace(section, blocks=blocks)
        for section in sections
        if (blocks := list(filter(None, section.blocks)))
    ]
    has_charts = any(isinstance(block, Figure) for section in filled for block in section.blocks)
    scripts = [chart_library()] if has_charts else []
    scripts.append((TEMPLATES / "page.js").read_text(encoding="utf-8"))
    return _template().render(
        title=title,
        subtitle=subtitle,
        sections=filled,
        mlflow=mlflow,
        theme=THEME,
        scripts=scripts,
        fingerprints=[_fingerprint(script) for script in scripts],
    )
