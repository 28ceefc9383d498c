"""A package, so that its modules share one start of the servers."""
