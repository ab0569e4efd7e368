"""The `headscope` command."""
