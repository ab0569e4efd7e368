"""What each head does in general: a scan of many texts, and what can be read from it."""
