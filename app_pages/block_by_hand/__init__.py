"""A block by hand: one small block, with every number printed and every input open to change."""
