"""Recommenders: they score a source by the targets that it already has."""
