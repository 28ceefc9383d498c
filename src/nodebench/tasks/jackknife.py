"""A split's figures as rows, one per block of test cases, so that a single split gives an interval."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from nodebench.tasks.protocol import PARTS

BLOCKS = 20


def block_count(part: str, cases: int) -> int:
    """Validation only ranks settings, and needs no interval."""
    return min(BLOCKS, cases) if part == "test" else 1


def block_of(cases: int, blocks: int) -> np.ndarray:
    """Consecutive cases in blocks of even size."""
    return np.arange(cases) * blocks // cases


def whole_and_rests(totals: np.ndarray) -> np.ndarray:
    """From a row of totals per block: their sum, then their sum without each block in turn."""
    whole = totals.sum(axis=0, keepdims=True)
    return np.concatenate([whole, whole - totals]) if len(totals) > 1 else whole


def block_rows(
    part: str, repeat: int, cases: int, figures: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Jackknife pseudo-values, from each metric's figures in the order of `whole_and_rests`.

    Their mean is exactly the split's figure and their spread gives its standard error. One may leave 0..1.
    """
    blocks = block_count(part, cases)
    rests = {name: values[-blocks:] for name, values in figures.items()}
    return {
        "part": np.full(blocks, part),
        "repeat": np.full(blocks, repeat),
        "block": np.arange(blocks),
        "cases": np.bincount(block_of(cases, blocks)),
        "weight": np.full(blocks, 1 / blocks),
        **{name: figures[name][0] + (blocks - 1) * (rest.mean() - rest) for name, rest in rests.items()},
    }


def block_table(splits: list[dict[str, np.ndarray]]) -> pd.DataFrame:
    columns = {name: np.concatenate([rows[name] for rows in splits]) for name in splits[0]}
    return pd.DataFrame({**columns, "part": pd.Categorical(columns["part"], dtype=PARTS)})
