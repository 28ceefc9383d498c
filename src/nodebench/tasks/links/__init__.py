"""Predicting new links."""
