"""Explicit vector (SIMD) instructions, for the loops where Numba's own code is too slow.

`emitter` writes the instructions. `rows` works along the rows of a table of embeddings, `columns` carries many
queries through a graph side by side, and `skipgram` is the training step of the walk embeddings.
"""
