"""Attention: every head, and why one token looks at another."""
