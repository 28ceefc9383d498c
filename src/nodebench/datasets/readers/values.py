"""Numbers and times in a table's columns."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from nodebench.datasets import cells
from nodebench.datasets.cells import Column
from nodebench.datasets.records import Table, quoted

NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|\.\d+)([eE][-+]?\d+)?")
UNIT = r"^[$€£¥] ?| ?[$€£¥%]$"
MEANT_AS_NUMBER = r"(?i)^[$€£¥]? ?[-+−]?(\.?\d[\d.,'\s\x{a0}\x{202f}]*(e[-+]?\d+)?|inf)[$€£¥%]?$"
GROUPED = r"[-+]?[1-9]\d{{0,2}}([{thousands}' \xa0\u202f]\d{{3}})+({point}\d+)?"

# How programs write that a value is missing.
GAPS = r"(?i)^(|na|n/a|nan|nat|null|<na>|\\N|\?|#n/a|#ref!|#div/0!|#value!|#name\?)$"

DATE_START = re.compile(r"\d{1,4}([-/. ])(\d\d?|[A-Za-z]{3,9})\1\d{1,4}(\s|T|$)|[A-Za-z]{3,9} \d\d?, \d{4}")
DAYS = ("%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y")
NAMED_DAYS = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
DATE_FORMATS = ("ISO8601", *(day + clock for day in DAYS + NAMED_DAYS for clock in CLOCKS))
EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")

# Years, dates as 20240131, and Unix time from 1973 to 2100 in seconds and in their thousandths and smaller parts.
YEARS, COMPACT_DATES = (1800, 2100), (1800_01_01, 2100_12_31)
UNIX_TIMES = tuple((1e8 * scale, 4.2e9 * scale) for scale in (1, 1e3, 1e6, 1e9))


def is_number(text: str) -> bool:
    return NUMBER.fullmatch(text) is not None


def read_numbers(column: Column) -> np.ndarray:
    """NaN for a cell that is no number, and for `1,234` where no other cell shows what the comma means."""
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return np.asarray(column.cast(pa.float64(), safe=False))
    found, [codes] = cells.distinct(column)
    texts = pd.Series(found, dtype=object).str.replace("\u2212", "-").str.replace(UNIT, "", regex=True)
    with_point, with_comma = _as_numbers(texts, ".", ","), _as_numbers(texts, ",", ".")
    numbers = with_comma if with_comma.count() > with_point.count() else with_point
    if with_comma.count() == with_point.count():
        numbers = numbers.where(~texts.str.contains(",") | with_comma.isna())
    return np.append(numbers.to_numpy(float), np.nan)[codes]


def _as_numbers(texts: pd.Series, point: str, thousands: str) -> pd.Series:
    is_grouped = texts.str.fullmatch(GROUPED.format(thousands=thousands, point=re.escape(point)))
    plain = texts.mask(is_grouped, texts.str.replace(rf"[^-\d{point}]", "", regex=True))
    plain = plain.mask(plain.str.contains(thousands, regex=False), "").str.replace(point, ".")
    is_readable = pd.to_numeric(plain, errors="coerce").notna()
    return plain.where(is_readable).astype(float)  # `to_numeric` itself may be off in the last digit.


def look_like_times(numbers: np.ndarray) -> bool:
    """Whether numbers under no telling name are times. A few zeros for unknown times change nothing."""
    known = numbers[np.isfinite(numbers) & (numbers != 0)]
    if 2 * len(known) <= len(numbers):
        return False
    ranges = (YEARS, COMPACT_DATES, *UNIX_TIMES) if (known == known.round()).all() else UNIX_TIMES[:1]
    return any(low <= known.min() and known.max() <= high for low, high in ranges)


def look_like_dates(column: Column) -> bool:
    sample = [text for text in cells.texts(column[:1000]).to_pylist() if not re.match(GAPS, text)]
    return 2 * sum(DATE_START.match(text) is not None for text in sample) > len(sample)


def read_dates(table: Table, index: int, date_format: str | None) -> np.ndarray:
    """Seconds since 1970, NaN for a cell that is no date. A date without a zone is in UTC."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return np.asarray(table.columns[index].cast(pa.timestamp("us", zone)).cast(pa.int64())) / 1e6
    found, [codes] = cells.distinct(table.columns[index])
    texts = pd.Series(found)
    formats = (date_format, "ISO8601") if date_format else DATE_FORMATS
    likely = [form for form in formats if not np.isnan(_seconds(texts[:20], form)).all()]
    readings = [_seconds(texts, form) for form in likely or ["ISO8601"]]
    failures = [np.isnan(reading).sum() for reading in readings]
    best = [reading for reading, failed in zip(readings, failures, strict=True) if failed == min(failures)]
    if (differs := np.ptp(best, axis=0) > 0).any():
        position = int(differs[codes].argmax())
        raise table.error(
            position,
            f"{quoted(texts[codes[position]])} could have its day or its month first. Say which, as in "
            "--date-format %d/%m/%Y.",
        )
    return np.append(best[0], np.nan)[codes]


def _seconds(texts: pd.Series, date_format: str) -> np.ndarray:
    moments = pd.to_datetime(texts, format=date_format, errors="coerce", utc=True)
    return (moments - EPOCH).dt.total_seconds().to_numpy()
