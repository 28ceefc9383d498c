"""The method contract, the registry, and one file per method in a folder per family."""

from nodebench.methods.contract import Diverged, Fitted, Method, Range
from nodebench.methods.newcomer import Newcomer
from nodebench.methods.vectors import Embedding, EmbeddingMethod

__all__ = ["Diverged", "Embedding", "EmbeddingMethod", "Fitted", "Method", "Newcomer", "Range"]
