"""Node features as one float32 matrix. No label is read, so one encoding serves every split and task."""

from nodebench.methods.features._encoder import Encoded, Encoder, encoded, encoded_width, encoding_seconds

__all__ = ["Encoded", "Encoder", "encoded", "encoded_width", "encoding_seconds"]
