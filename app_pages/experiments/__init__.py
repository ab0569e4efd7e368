"""Experiments: switching off, comparing, patching, shuffling, and many pairs."""
