"""Small matrices with every number printed, and the arithmetic behind each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .labels import worded
from .tables import Table


class Cell(NamedTuple):
    id: str
    value: float
    text: str
    working: str = ""
    sources: Sequence[str] = ()  # the ids of the cells that made it


class Grid(NamedTuple):
    title: str
    cells: Sequence[Sequence[Cell]]
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    limit: float = 0  # how far from 0 its numbers may be edited; 0 for a result


@dataclass(frozen=True, eq=False)
class Worksheet:
    lines: Sequence[Sequence[Grid | str]]  # a string is a sign between two grids

    def spec(self) -> list[list[Any]]:
        def grid(each: Grid) -> dict[str, Any]:
            # JSON has no infinity, so only a cell's text is sent.
            return each._asdict() | {
                "cells": [[cell._asdict() | {"value": None} for cell in row] for row in each.cells]
            }

        return [worded([each if isinstance(each, str) else grid(each) for each in line]) for line in self.lines]

    def table(self) -> Table:
        grids = {each.title: each for line in self.lines for each in line if isinstance(each, Grid)}
        rows = [
            (title, r, c, cell.value, cell.working)
            for title, grid in grids.items()
            for r, row in enumerate(grid.cells)
            for c, cell in enumerate(row)
        ]
        return Table(("matrix", "row", "column", "value", "working"), rows)
