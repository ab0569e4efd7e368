"""Pure functions on traces: word merging, readings of attention, head statistics and sweeps."""
