"""The arithmetic behind each number of the example block, in words. The numbers themselves are the block's."""

import math
from collections.abc import Callable, Mapping, Sequence

from torch import Tensor

from ...analysis.by_hand import CONFIG, GIVEN, LIMIT, WORDS
from ...viz.worksheet import Cell, Grid

Place = tuple[str, int, int]  # a matrix, a row and a column
Working = Callable[[int, int], tuple[str, Sequence[Place]]]  # from a row and a column


def printed(value: float) -> str:
    return "−∞" if value == -math.inf else f"{round(value, 2) + 0.0:g}".replace("-", "−")


class Workings:
    def __init__(self, matrices: Mapping[str, Tensor]) -> None:
        self.values = {name: matrix.tolist() for name, matrix in matrices.items()}
        self.words = WORDS[: len(self.values["X"])]

    def grid(
        self, name: str, title: str = "", working: Working | None = None, *, rows: bool = False, columns: bool = False
    ) -> Grid:
        """`rows` and `columns` label that side with the tokens."""

        def cell(r: int, c: int, value: float) -> Cell:
            if name in GIVEN:  # a number box reads only a hyphen as minus
                return Cell(f"{name}.{r}.{c}", value, f"{value:g}")
            if working is None:
                return Cell(f"{name}.{r}.{c}", value, printed(value), "This number comes from an earlier step.")
            text, sources = working(r, c)
            ids = [".".join(map(str, place)) for place in sources]
            return Cell(f"{name}.{r}.{c}", value, printed(value), f"{text} = {printed(value)}", ids)

        cells = [[cell(r, c, value) for c, value in enumerate(row)] for r, row in enumerate(self.values[name])]
        labels = self.words if rows else (), self.words if columns else ()
        return Grid(title or name, cells, *labels, LIMIT if name in GIVEN else 0)

    def _number(self, place: Place) -> str:
        text = printed(self.values[place[0]][place[1]][place[2]])
        return f"({text})" if text.startswith("−") else text

    def product(self, left: str, right: str, bias: str = "") -> Working:
        def working(r: int, c: int) -> tuple[str, Sequence[Place]]:
            inner = range(len(self.values[left][r]))
            terms: list[list[Place]] = [[(left, r, at), (right, at, c)] for at in inner]
            terms += [[(bias, 0, c)]] if bias else []
            text = " + ".join(" × ".join(map(self._number, term)) for term in terms)
            return text, [place for term in terms for place in term]

        return working

    def each(self, form: str, *names: str) -> Working:
        """A formula of the same cell in other matrices."""
        return lambda r, c: (
            form.format(*(self._number((name, r, c)) for name in names)),
            [(name, r, c) for name in names],
        )

    def masking(self, scores: str) -> Working:
        later = "“{}” comes after “{}”, so {{}} + (−∞)"
        return lambda r, c: self.each(later.format(self.words[c], self.words[r]) if c > r else "{} + 0", scores)(r, c)

    def softmax(self, scores: str) -> Working:
        def working(r: int, c: int) -> tuple[str, Sequence[Place]]:
            row = self.values[scores][r]
            powers = [f"exp({printed(value)})" for value in row]
            return f"{powers[c]} ÷ ({' + '.join(powers)})", [(scores, r, at) for at in range(len(row))]

        return working

    def joining(self) -> Working:
        def working(r: int, c: int) -> tuple[str, Sequence[Place]]:
            head, column = divmod(c, CONFIG.d_head)
            return f"copied from head {head}", [(f"Z{head}", r, column)]

        return working

    def normalising(self, name: str, gain: str, bias: str) -> Working:
        def working(r: int, c: int) -> tuple[str, Sequence[Place]]:
            row = self.values[name][r]
            mean = sum(row) / len(row)
            spread = math.sqrt(sum((value - mean) ** 2 for value in row) / len(row) + CONFIG.norm_eps)
            x, g, b = (self._number(place) for place in ((name, r, c), (gain, 0, c), (bias, 0, c)))
            text = f"The row's mean is {printed(mean)} and its standard deviation {printed(spread)}. ({x} − mean) ÷ deviation × {g} + {b}"
            return text, [*((name, r, at) for at in range(len(row))), (gain, 0, c), (bias, 0, c)]

        return working
