"""Explicit vector instructions."""
