"""Functions that return figures: Plotly charts, SVG drawings, the explorer and exports."""

from .axes import Axis, attention_axes, depth_axis, layer_axis, shorten, tick_names
from .charts import Frame, Heatmap, Lines, Ranking, Series
from .heads import HeadRanking, head_map, head_maps, head_ranking
from .tables import Table
