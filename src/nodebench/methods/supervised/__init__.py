"""Methods that learn from the training labels, and give each label's chance for every node."""

from nodebench.methods.supervised._supervised import Chances, Examples, HeldOut, Supervised, showing

__all__ = ["Chances", "Examples", "HeldOut", "Supervised", "showing"]
