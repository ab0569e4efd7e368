"""Syntax: the trees that a parser, or attention alone, finds in the visitor's text."""
