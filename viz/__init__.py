"""Functions that return figures: Plotly charts, SVG drawings, the explorer and exports."""
