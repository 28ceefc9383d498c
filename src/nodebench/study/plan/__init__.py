"""From a request to the trials that answer it."""
