"""Trees, treebanks, the chart parser, tree induction, scoring and training."""
