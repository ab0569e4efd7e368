"""Turning text into tokens: our own tokenizer, and those of Hugging Face checkpoints."""
