"""Heads: what each head does over many texts."""
