"""The methods as `nodebench methods` and `list_methods` describe them."""

from typing import Any

from nodebench import tasks
from nodebench.methods import registry


def describe(name: str | None = None) -> list[dict[str, Any]]:
    """One record per method of this name, or per registered method."""
    return [
        {
            "name": kind.name,
            "family": kind.family,
            "tasks": tasks.entered_by(kind),
            "summary": kind.summary(),
            "params": {
                key: field.default for key, field in kind.model_fields.items() if not field.is_required()
            },
            "grid": {
                key: list(values) for key, values in {"direction": kind.directions, **kind.grid}.items()
            },
            "citation": kind.citation,
        }
        for reference in ([name] if name else registry.names())
        for kind in registry.variants(reference)
    ]
