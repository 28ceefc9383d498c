"""One encoder for each kind of column. Each holds plain arrays only."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from nodebench.errors import NodebenchError
from nodebench.graph import compact
from nodebench.methods.contract import Rows, dense
from nodebench.methods.features._numbers import Counts, Factors, Scaled

MAX_CATEGORIES = 64
MAX_WORDS = 20_000
DAY = 86_400

# Chinese and Japanese are written without spaces, so each of their characters is a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]{{1,30}}")


@dataclass(frozen=True)
class Numbers:
    """Numbers and flags, column by column."""

    scaled: Scaled

    def __call__(self, values: Rows) -> np.ndarray:
        return self.scaled(dense(values))


@dataclass(frozen=True)
class ManyNumbers:
    """More columns than there may be factors, as in an embedding."""

    factors: Factors

    def __call__(self, values: Rows) -> np.ndarray:
        return self.factors(_filled(values))


@dataclass(frozen=True)
class ManyCounts:
    """Many columns that are mostly zero and never negative, as in a bag of words."""

    counts: Counts

    def __call__(self, values: Rows) -> np.ndarray:
        return self.counts(compact(_filled(values)))


@dataclass(frozen=True)
class ManyMeasures:
    """Many columns in different units, which are put on one scale first."""

    scaled: Scaled
    factors: Factors

    def __call__(self, values: Rows) -> np.ndarray:
        return self.factors(self.scaled(dense(values)))


def _filled(values: Rows) -> Rows:
    if isinstance(values, np.ndarray):
        return np.where(np.isfinite(values), values, 0).astype(np.float32)
    filled = compact(values.copy())
    filled.data[~np.isfinite(filled.data)] = 0
    return filled


def fit_numbers(values: Rows, factors: int) -> Numbers | ManyNumbers | ManyCounts | ManyMeasures:
    if values.shape[1] <= factors:
        return Numbers(Scaled.fit(dense(values)))
    filled = _filled(values)
    mostly_zero = (filled != 0).sum() < values.shape[0] * values.shape[1] / 2
    if mostly_zero and filled.min() >= 0:
        return ManyCounts(Counts.fit(compact(filled), factors))
    if mostly_zero:
        return ManyNumbers(Factors.fit(compact(filled), factors))
    scaled = Scaled.fit(dense(values))
    return ManyMeasures(scaled, Factors.fit(scaled(dense(values)), factors))


@dataclass(frozen=True)
class Dates:
    """The moment itself, and its place in the year, the week and the day."""

    scaled: Scaled

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        return cls(Scaled.fit(_calendar(column)))

    def __call__(self, column: pd.Series) -> np.ndarray:
        # The columns have the same gaps, so one mark is enough.
        return self.scaled(_calendar(column))[:, : len(self.scaled.centres) + 1]


def _calendar(column: pd.Series) -> np.ndarray:
    moments = pd.to_datetime(column, utc=True, format="ISO8601")
    seconds = (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()[:, None]
    angles = 2 * np.pi * (seconds / (DAY * np.array([365.2425, 7, 1])) % 1)
    return np.hstack([seconds, np.sin(angles), np.cos(angles)])


@dataclass(frozen=True)
class Categories:
    """A column for each common value, and one for the rest. A gap is in none of them."""

    common: np.ndarray
    shares: np.ndarray

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        sizes = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        common = sizes.index[sizes > 1][:MAX_CATEGORIES].to_numpy(dtype=str)
        return cls(common, _one_hot(column, common).mean(axis=0))

    def __call__(self, column: pd.Series) -> np.ndarray:
        return _one_hot(column, self.common) - self.shares


def _one_hot(column: pd.Series, common: np.ndarray) -> np.ndarray:
    places = pd.Index(common, dtype="str").get_indexer(column.astype("str"))
    marks = np.eye(len(common) + 1, dtype=np.float32)[places]
    marks[column.isna().to_numpy()] = 0
    return marks


@dataclass(frozen=True)
class Words:
    """TF-IDF of the words that two nodes share, as factors."""

    vocabulary: np.ndarray
    counts: Counts

    @classmethod
    def fit(cls, column: pd.Series, factors: int) -> Self | None:
        counts, words = _word_counts(column)
        holders = np.bincount(counts.indices, minlength=len(words))
        kept = np.argsort(-holders, kind="stable")[: min(MAX_WORDS, np.count_nonzero(holders > 1))]
        return cls(words[kept], Counts.fit(compact(counts[:, kept]), factors)) if len(kept) else None

    def __call__(self, column: pd.Series) -> np.ndarray:
        return self.counts(_word_counts(column, self.vocabulary)[0])


def _word_counts(column: pd.Series, words: np.ndarray | None = None) -> tuple[sparse.csr_array, np.ndarray]:
    from sklearn.feature_extraction.text import CountVectorizer

    texts = column.astype("str").fillna("")
    if words is None and not any(map(WORD.search, texts)):
        return sparse.csr_array((len(texts), 0)), np.array([], dtype=str)
    counter = CountVectorizer(token_pattern=WORD.pattern, vocabulary=words)
    return compact(counter.fit_transform(texts)), counter.get_feature_names_out().astype(str)


@dataclass(frozen=True)
class Sentences:
    """A pretrained sentence encoder's vectors, as factors."""

    model: np.ndarray
    factors: Factors

    @classmethod
    def fit(cls, column: pd.Series, factors: int, model: str) -> Self:
        return cls(np.array(model), Factors.fit(_sentence_vectors(column, model), factors))

    def __call__(self, column: pd.Series) -> np.ndarray:
        return self.factors(_sentence_vectors(column, str(self.model)))


def _sentence_vectors(column: pd.Series, model: str) -> np.ndarray:
    texts = column.astype("str").fillna("")
    return _embed(tuple(texts), model) * (texts != "").to_numpy()[:, None]


@lru_cache(maxsize=4)
def _embed(texts: tuple[str, ...], model: str) -> np.ndarray:
    """Kept, because fitting and then encoding the same texts would pay twice."""
    return _sentence_encoder(model).encode(list(texts), normalize_embeddings=True, show_progress_bar=False)


@lru_cache(maxsize=1)
def _sentence_encoder(model: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise NodebenchError("`text_model` needs the extra `text`: pip install 'nodebench[text]'.") from None
    try:
        return SentenceTransformer(model, device="cpu")
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise NodebenchError(f"Cannot load the sentence encoder {model!r}: {reason}") from None


def is_free_text(column: pd.Series) -> bool:
    """Whether a few common values fail to cover it. Tags and the codes of many categories are read as words too."""
    sizes = column.value_counts()
    covered = sizes[sizes > 1].head(MAX_CATEGORIES).sum()
    return bool(covered < 0.8 * sizes.sum())


def fit_strings(
    column: pd.Series, factors: int, text_model: str | None
) -> Categories | Words | Sentences | None:
    """None for a column with nothing to learn from, such as a second id."""
    if not is_free_text(column):
        return Categories.fit(column)
    return Sentences.fit(column, factors, text_model) if text_model else Words.fit(column, factors)


Part = Numbers | ManyNumbers | ManyCounts | ManyMeasures | Dates | Categories | Words | Sentences
