"""Scoring, comparing and ranking pairs of nodes."""
