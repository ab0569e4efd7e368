"""Positions: whatever a model uses to tell positions apart, and a sandbox for the sinusoid."""
