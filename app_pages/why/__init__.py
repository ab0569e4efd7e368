"""Why that output: which words, and which heads, made the model say it."""
