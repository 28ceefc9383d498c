"""The iterations of SimRank and its relatives."""
