"""Small Transformers that learn a made-up task in seconds, from random weights."""
