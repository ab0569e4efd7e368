"""The whole model: its diagram, over the live view of the part that was clicked."""
