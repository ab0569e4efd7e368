"""Training a parser: a new encoder from scratch, or a small head on a frozen pretrained model."""
