"""Chart specs as plain dicts, drawn in the browser by Vega-Lite and Vega. Keys are HTML, so that they wrap."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

from nodebench.blocks import Chart

Spec = dict[str, Any]
Point = dict[str, Any]

VEGA_LITE = "6.4"
INK, SOFT, LINE, GREY = "#1d2733", "#5d6b7a", "#e2e6eb", "#9aa6b2"
PALETTE = [
    *("#1f5fa8", "#e08214", "#2e9e6b", "#c8453b", "#8a63b8", "#3fb0c4", "#96623d"),
    *("#de77ae", "#a3a326", INK, "#8fb4e0", "#f0c04a", "#8fd19e", GREY),
]
FAMILIES = ("measure", "embedding", "index", "autoencoder", "combined", "recommender", "supervised")
FAMILY_COLOURS = dict(zip(FAMILIES, PALETTE, strict=False)) | {"baseline": GREY}
FONT = '-apple-system, "Segoe UI", Roboto, "Liberation Sans", sans-serif'
THEME = {
    "font": FONT,
    "text": {"font": FONT},
    "view": {"stroke": None},
    "axis": {
        "domainColor": LINE,
        "tickColor": LINE,
        "gridColor": "#eff2f5",
        "labelColor": SOFT,
        "labelFontSize": 11,
        "labelOverlap": True,
        "titleColor": SOFT,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
}
FILL_WIDTH = {"type": "fit-x", "contains": "padding"}
FEW = 12


def lines(
    points: Sequence[Point], x_title: str, y_title: str, *, title: str = "", log: str = "", height: int = 240
) -> Chart:
    """Points have `name`, `x` and `y`, and a true `best` rings one. `log` names the logarithmic axes."""
    x, y = _axis(points, "x", x_title, "x" in log), _axis(points, "y", y_title, "y" in log)
    xs = sorted({point["x"] for point in points})
    if len(xs) <= FEW:
        x["axis"] = {"values": xs, "tickCount": FEW, "format": "~g"}
    tooltip = [
        {"field": "name"},
        {"field": "x", "title": x_title},
        {"field": "y", "title": y_title, "format": ".4~g"},
    ]
    line = {"type": "line", "point": len(xs) <= FEW, "strokeWidth": 1.8}
    layers: list[Spec] = [{"mark": line, "encoding": {"tooltip": tooltip}}]
    if "best" in points[0]:
        ring = {"type": "point", "size": 170, "opacity": 1}
        layers.append({"transform": [{"filter": "datum.best"}], "mark": ring})
    return _coloured(title, points, height, {"x": x, "y": y}, layer=layers)


def degree_counts(points: Sequence[Point]) -> Chart:
    encoding = {"x": _axis(points, "x", "Degree", log=True), "y": _axis(points, "y", "Nodes", log=True)}
    mark = {"type": "circle", "color": PALETTE[0], "size": 28, "tooltip": True}
    return Chart(_spec(points, 170, mark=mark, encoding=encoding))


def picture(title: str, points: Sequence[Point]) -> Chart:
    """Points have `x`, `y`, a `node` id and their label's `name`."""
    encoding: Spec = {field: _axis(points, field, "") | {"axis": None} for field in "xy"}
    encoding["tooltip"] = [{"field": "node"}, {"field": "name", "title": "label"}]
    mark = {"type": "circle", "size": 18 if len(points) > 300 else 36, "opacity": 0.75}
    return _coloured(title, points, 220, encoding, mark=mark, view={"fill": "#f8fafb"})


def frontier(points: Sequence[Point], x_title: str, y_title: str) -> Chart:
    """Points have `name`, `family`, `x`, `y` and `frontier`. This is Vega itself, which can place labels."""
    key = {point["family"]: FAMILY_COLOURS.get(point["family"], PALETTE[len(FAMILIES)]) for point in points}
    # Labels are placed in this order, so the frontier's come first.
    ordered = sorted(points, key=lambda point: (not point["frontier"], -point["y"]))
    at = {field: {"scale": field, "field": field} for field in "xy"}
    dots = {
        "fill": {"field": "colour"},
        "size": {"signal": "datum.frontier ? 110 : 55"},
        "stroke": {"value": INK},
        "strokeWidth": {"signal": "datum.frontier ? 1.5 : 0"},
        "tooltip": {
            "signal": "{method: datum.name, score: format(datum.y, '.4f'), cost: format(datum.x, '.3~r')}"
        },
    }
    steps = {
        "interpolate": {"value": "step-after"},
        "stroke": {"value": GREY},
        "strokeDash": {"value": [4, 3]},
    }
    names = {
        "text": {"field": "datum.name"},
        "fill": {"signal": f"datum.datum.frontier ? '{INK}' : '{SOFT}'"},
        "fontWeight": {"signal": "datum.datum.frontier ? 'bold' : 'normal'"},
    }
    sides = ["top", "right", "left", "bottom", "top-left", "top-right", "bottom-right", "bottom-left"]
    placing = {"type": "label", "size": {"signal": "[width, height]"}, "anchor": sides, "offset": [2]}
    width, scale = "containerSize()[0] || 300", {"zero": False, "padding": 28}
    spec = {
        "$schema": "https://vega.github.io/schema/vega/v6.json",
        "height": 280,
        "padding": 5,
        "autosize": FILL_WIDTH,
        "signals": [{"name": "width", "init": width, "on": [{"events": "window:resize", "update": width}]}],
        "data": [
            {"name": "all", "values": [point | {"colour": key[point["family"]]} for point in ordered]},
            {"name": "edge", "source": "all", "transform": [{"type": "filter", "expr": "datum.frontier"}]},
        ],
        "scales": [
            {"name": "x", "type": "log", "domain": {"data": "all", "field": "x"}, "range": "width", **scale},
            {"name": "y", "domain": {"data": "all", "field": "y"}, "range": "height", **scale},
        ],
        "axes": [
            {"scale": "x", "orient": "bottom", "title": x_title, "grid": True, **_log_ticks(points, "x")},
            {"scale": "y", "orient": "left", "title": y_title, "grid": True, "tickCount": 5},
        ],
        "marks": [
            {
                "type": "line",
                "from": {"data": "edge"},
                "encode": {"update": at | steps},
                "sort": {"field": "x"},
            },
            {"type": "symbol", "name": "dots", "from": {"data": "all"}, "encode": {"update": at | dots}},
            {"type": "text", "from": {"data": "dots"}, "encode": {"enter": names}, "transform": [placing]},
        ],
    }
    return Chart(spec, key=key)


def _spec(points: Sequence[Point], height: int, **parts: Any) -> Spec:
    return {
        "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
        "width": "container",
        "height": height,
        "autosize": FILL_WIDTH,
        "data": {"values": list(points)},
        **parts,
    }


def _coloured(title: str, points: Sequence[Point], height: int, encoding: Spec, **parts: Any) -> Chart:
    """A colour per name, in order of appearance. Series go by number, so that no name is ever an object's key."""
    key = dict(zip(dict.fromkeys(point["name"] for point in points), cycle(PALETTE)))
    numbers = {name: number for number, name in enumerate(key)}
    scale = {"domain": list(numbers.values()), "range": list(key.values())}
    colour = {"field": "series", "type": "nominal", "scale": scale, "legend": None}
    numbered = [point | {"series": numbers[point["name"]]} for point in points]
    return Chart(_spec(numbered, height, encoding=encoding | {"color": colour}, **parts), title, key)


def _axis(points: Sequence[Point], field: str, title: str, log: bool = False) -> Spec:
    scale = {"nice": False, "padding": 12} | ({"type": "log"} if log else {"zero": False})
    axis = _log_ticks(points, field) if log else {"tickCount": 5}
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def _log_ticks(points: Sequence[Point], field: str) -> Spec:
    """Vega's own ticks draw nine grid lines in each decade."""
    low, high = (math.log10(end(point[field] for point in points)) for end in (min, max))
    if high - low < 0.6:
        return {"tickCount": 4, "format": "~g"}
    powers = range(math.floor(low), math.ceil(high) + 1, int(high - low) // 7 + 1)
    values = [step * 10.0**power for power in powers for step in ((1,) if high - low > 2.5 else (1, 2, 5))]
    return {"values": values, "tickCount": 100, "format": ",~r" if low > -5 and high < 5 else "~e"}
