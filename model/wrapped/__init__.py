"""Architectures that Headscope doesn't convert, run by `transformers` behind the interface of our own network."""
