"""A lesson's step as it is presented."""

from functools import cached_property

import torch

from headscope.analysis.ticks import tick_at

from pages import figures, open_page, panel, panels, words

CLAIMS = {}


def claim(lesson, number, language="en"):
    return lambda check: CLAIMS.setdefault((lesson, number, language), check)


class Slide:
    def __init__(self, lesson, number, language="en"):
        self.app = open_page("learn", lesson=lesson, slide=number - 1, present=1, language=language)
        self.first, self.last = figures(self.app)[0], figures(self.app)[-1]
        self.view, self.banner = self.app.session_state["session"].view, words(self.app)

    def __getitem__(self, title):
        return panel(self.app, title)

    @cached_property
    def trace(self):
        trace = panels(self.app)[0].provenance.run.trace
        return trace.including(trace.model.hook_names)

    @cached_property
    def clean(self):
        return self.trace.model.run(self.view.text)

    def block(self, hook):
        return self.trace[f"blocks.{self.view.layer}.{hook}"]

    def series(self, title):
        return {each.name: torch.as_tensor(each.values) for each in self[title].figure.series}

    def brackets(self, title):
        return {tuple(row[:3]) for row in self[title].table().rows}

    @property
    def lines(self):
        """What the explorer's lines show."""
        chosen = self.first.selection
        return self.first.maps.matrix(chosen.layer, None if chosen.mean else chosen.head)

    @property
    def pinned(self):
        """The pinned token, and its number for each key. Of equal keys the first counts."""
        maps = self.first.maps
        token = tick_at(maps.queries, self.first.selection.token)
        row = zip(reversed(maps.keys), reversed(self.lines[token].tolist()), strict=True)
        return maps.queries[token].label, {key.label: value for key, value in row}


def strongest(row):
    return max(row, key=row.get)


def matrices(slide):
    """Of a worksheet, by title."""
    grids = (item for line in slide.first.lines for item in line if not isinstance(item, str))
    return {grid.title: torch.tensor([[cell.value for cell in row] for row in grid.cells]) for grid in grids}
