"""The hookable Transformer: configuration, layers, tokenizers and checkpoint loading."""
