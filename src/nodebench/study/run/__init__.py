"""Running trials in worker processes, within their limits of time and memory."""
