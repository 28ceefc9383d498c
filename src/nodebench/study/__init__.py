"""A study: planned, run, judged and recorded."""
