"""From the results of trials to settings, figures and verdicts."""
