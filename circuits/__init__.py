"""Circuits: the edges between heads and feed-forwards, their exact effects, and the few that carry an output."""
