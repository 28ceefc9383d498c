"""Arrow's `dictionary_encode`, run on one bucket of a long column's texts at a time.

A million different ids overflow the processor's cache and a bucket's ids do not, which halves the time.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from nodebench.kernels import threads

BUCKETS = 64
BATCH = 1 << 16
LONG = 500_000


def numbered(texts: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The different texts, in no order, and each cell's position among them."""
    if len(texts) < LONG:
        return _encoded(texts)
    starts = range(0, len(texts), BATCH)
    with ThreadPoolExecutor(threads.count()) as pool:
        batches = (texts[start : start + BATCH] for start in starts)
        orders, pieces = zip(*pool.map(_by_bucket, batches), strict=True)
        buckets = [pa.chunked_array(bucket) for bucket in zip(*pieces, strict=True)]
        found, bucket_codes = zip(*pool.map(_encoded, buckets), strict=True)
    firsts = np.cumsum([0, *map(len, found[:-1])]).tolist()
    sizes = np.array([[len(piece) for piece in batch] for batch in pieces])
    codes = np.empty(len(texts), dtype=np.int32)
    for start, order, ends, counts in zip(starts, orders, sizes.cumsum(axis=0), sizes, strict=True):
        parts = zip(bucket_codes, firsts, ends - counts, ends, strict=True)
        codes[start:][order] = np.concatenate(
            [within[low:high] + first for within, first, low, high in parts]
        )
    return pa.concat_arrays(found), codes


def _encoded(texts: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    encoded = texts.dictionary_encode().combine_chunks()
    return encoded.dictionary.cast(pa.large_string()), encoded.indices.to_numpy()


def _by_bucket(texts: pa.ChunkedArray) -> tuple[np.ndarray, list[pa.Array]]:
    """The order that sorts a batch by bucket, and each bucket's texts."""
    batch = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    buckets = _buckets(batch)
    order = np.argsort(buckets, kind="stable").astype(np.uint16)
    sizes = np.bincount(buckets, minlength=BUCKETS)
    ordered = batch.take(order)
    return order, list(map(ordered.slice, (np.cumsum(sizes) - sizes).tolist(), sizes.tolist(), strict=True))


def _buckets(batch: pa.Array) -> np.ndarray:
    """From three of a text's bytes that lie far apart, since ids may share a prefix or a suffix."""
    _, offsets, data = batch.buffers()
    bounds = np.frombuffer(offsets, np.int32)[batch.offset :][: len(batch) + 1]
    starts, lengths = bounds[:-1], np.diff(bounds)
    places = (starts + lengths * 3 // 8, starts + lengths * 3 // 4, bounds[1:] - 1)
    early, late, last = (np.frombuffer(data or b"\0", np.uint8).take(place, mode="clip") for place in places)
    return (7 * early + 19 * late + last) % BUCKETS * (lengths > 0)
