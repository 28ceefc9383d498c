"""An outcome as one Parquet file: the per-query or per-split table, with all else in its metadata."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from nodebench.store import check_format
from nodebench.study.judge.results import Outcome, Status

FORMAT = 2
_METADATA = b"nodebench"


def encode(outcome: Outcome) -> bytes:
    details = {name: table.to_dict("list") for name, table in outcome.details.items()}
    about = vars(outcome) | {"format": FORMAT, "details": details}
    table = pa.Table.from_pandas(about.pop("table"), preserve_index=False)
    sink = pa.BufferOutputStream()
    described = table.replace_schema_metadata({_METADATA: json.dumps(about)})
    pq.write_table(described, sink, compression="zstd", write_page_checksum=True)
    return sink.getvalue().to_pybytes()


def decode(data: bytes) -> Outcome | None:
    """None if the file is damaged."""
    try:
        return _decode(data)
    except pa.ArrowException, OSError, ValueError, KeyError, TypeError:
        return None


def _decode(data: bytes) -> Outcome:
    table = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True).read(use_threads=False)
    about = json.loads(table.schema.metadata[_METADATA])
    check_format(about.pop("format"), FORMAT, "This trial's result")
    details = about.pop("details", None) or _first_format_details(about.pop("examples", {}))
    about |= {
        "status": Status(about["status"]),
        "table": table.to_pandas(use_threads=False),
        "details": {name: pd.DataFrame(columns) for name, columns in details.items()},
        "fit_seconds": tuple(about["fit_seconds"]),
        "query_seconds": tuple(about["query_seconds"]),
    }
    return Outcome(**about)


def _first_format_details(examples: dict[str, list]) -> dict[str, dict[str, list]]:
    return {"examples": examples} if examples else {}
