"""Lengths of time, as people write and read them."""

import re

UNITS = {"s": 1, "m": 60, "h": 3600}
_PART = r"(\d+(?:\.\d+)?)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?)(?![a-z])\s*"


def parse(text: str) -> float:
    """Seconds from `90s`, `10m` or `1h 30m`. A bare number is refused, since it could be seconds or minutes."""
    typed = text.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", typed):
        raise ValueError(f"write a time with its unit, such as 90s, 10m or 2h, not {text!r}")
    return sum(float(amount) * UNITS[unit[0]] for amount, unit in re.findall(_PART, typed))


def duration(seconds: float) -> str:
    if seconds < 0.001:
        return "under 1 ms"
    if seconds < 10:
        return f"{seconds:.2g} s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"
