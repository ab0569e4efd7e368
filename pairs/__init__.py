"""Experiments over a set of minimal pairs."""
