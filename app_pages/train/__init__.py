"""Train: a toy model learns a task from random weights, and any of its snapshots can be opened."""
