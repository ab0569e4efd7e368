"""Treebank: every head, and the parser, against many sentences at once."""
