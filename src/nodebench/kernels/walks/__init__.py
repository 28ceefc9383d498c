"""Random walks, and learning vectors from them."""
