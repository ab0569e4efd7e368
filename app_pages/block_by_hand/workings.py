"""The arithmetic behind each number of the example block, in words. The numbers themselves are the block's."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from torch import Tensor

from ...analysis.by_hand import CONFIG, GIVEN, LIMIT, WORDS
from ...language import joined, msg
from ...viz.worksheet import Cell, Grid

Place = tuple[str, int, int]  # a matrix, a row and a column
_DECIMALS = 2
_MOST_DECIMALS = 8


def rounded(value: float, decimals: int = _DECIMALS) -> float:
    """Round as on paper, where a half goes away from zero."""
    if math.isinf(value):
        return value
    return float(Decimal(f"{value:.12f}").quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)) + 0.0


def printed(value: float, decimals: int = _DECIMALS) -> str:
    if value == -math.inf:
        return "−∞"
    return f"{rounded(value, decimals):.{decimals}f}".rstrip("0").rstrip(".").replace("-", "−")


class Formula(NamedTuple):
    template: str  # with a slot for each operand
    operands: Sequence[float]
    evaluate: Callable[..., float]
    sources: Sequence[Place]
    in_words: Callable[[str], str] = str  # puts the arithmetic into a sentence

    def written(self, result: float) -> str:
        """Write the operands with as many decimals as it takes for the working to give the printed result."""
        for decimals in range(_DECIMALS, _MOST_DECIMALS + 1):
            if printed(self.evaluate(*(rounded(each, decimals) for each in self.operands))) == printed(result):
                break
        operands = (printed(each, decimals) for each in self.operands)
        text = self.template.format(*(f"({each})" if each.startswith("−") else each for each in operands))
        return self.in_words(f"{text} = {printed(result)}")


Working = Callable[[int, int], Formula]  # from a row and a column


class Workings:
    def __init__(self, matrices: Mapping[str, Tensor]) -> None:
        self.values = {name: matrix.tolist() for name, matrix in matrices.items()}
        self.words = WORDS[: len(self.values["X"])]

    def grid(
        self, name: str, title: str = "", working: Working | None = None, *, rows: bool = False, columns: bool = False
    ) -> Grid:
        """Lay out a matrix. `rows` and `columns` label that side with the tokens."""

        def cell(r: int, c: int, value: float) -> Cell:
            if name in GIVEN:  # a number box reads only a hyphen as minus
                return Cell(f"{name}.{r}.{c}", value, f"{value:g}")
            if working is None:
                return Cell(f"{name}.{r}.{c}", value, printed(value), msg("This number comes from an earlier step."))
            formula = working(r, c)
            ids = [".".join(map(str, place)) for place in formula.sources]
            return Cell(f"{name}.{r}.{c}", value, printed(value), formula.written(value), ids)

        cells = [[cell(r, c, value) for c, value in enumerate(row)] for r, row in enumerate(self.values[name])]
        labels = self.words if rows else (), self.words if columns else ()
        return Grid(title or name, cells, *labels, LIMIT if name in GIVEN else 0)

    def _formula(self, template: str, evaluate: Callable[..., float], places: Sequence[Place]) -> Formula:
        return Formula(template, [self.values[name][r][c] for name, r, c in places], evaluate, places)

    def product(self, left: str, right: str, bias: str = "") -> Working:
        width = len(self.values[right])

        def evaluate(*operands: float) -> float:
            return sum(math.prod(operands[at : at + 2]) for at in range(0, len(operands), 2))

        def working(r: int, c: int) -> Formula:
            factors = [place for at in range(width) for place in ((left, r, at), (right, at, c))]
            template = " + ".join(["{} × {}"] * width + ["{}"] * bool(bias))
            return self._formula(template, evaluate, [*factors, (bias, 0, c)] if bias else factors)

        return working

    def each(self, template: str, evaluate: Callable[..., float], *names: str) -> Working:
        """A formula of the same cell in other matrices."""
        return lambda r, c: self._formula(template, evaluate, [(name, r, c) for name in names])

    def scaling(self, scores: str) -> Working:
        return self.each(f"{{}} ÷ √{CONFIG.d_head}", lambda score: score / math.sqrt(CONFIG.d_head), scores)

    def masking(self, scores: str) -> Working:
        def working(r: int, c: int) -> Formula:
            def in_words(working: str) -> str:
                return msg(
                    "“{key}” comes after “{query}”, so {working}",
                    key=self.words[c],
                    query=self.words[r],
                    working=working,
                )

            if c <= r:
                return self._formula("{} + 0", float, [(scores, r, c)])
            return self._formula("{} + (−∞)", lambda _: -math.inf, [(scores, r, c)])._replace(in_words=in_words)

        return working

    def softmax(self, scores: str) -> Working:
        def evaluate(own: float, *row: float) -> float:
            return math.exp(own - max(row)) / sum(math.exp(each - max(row)) for each in row)

        def working(r: int, c: int) -> Formula:
            row = [(scores, r, at) for at in range(len(self.words))]
            return self._formula(f"e^{{}} ÷ ({' + '.join(['e^{}'] * len(row))})", evaluate, [(scores, r, c), *row])

        return working

    def joining(self) -> Working:
        def working(r: int, c: int) -> Formula:
            head, column = divmod(c, CONFIG.d_head)
            copied = self._formula("", float, [(f"Z{head}", r, column)])
            return copied._replace(
                in_words=lambda equals: joined("", [msg("copied from head {head}", head=head), equals])
            )

        return working

    def normalising(self, name: str, gain: str, bias: str) -> Working:
        def in_words(working: str) -> str:
            return msg("Take away the row's mean, and divide by its standard deviation: {working}", working=working)

        def evaluate(x: float, mean: float, spread: float, times: float, plus: float) -> float:
            return (x - mean) / spread * times + plus if spread else math.inf

        def working(r: int, c: int) -> Formula:
            row = self.values[name][r]
            mean = sum(row) / len(row)
            spread = math.sqrt(sum((value - mean) ** 2 for value in row) / len(row) + CONFIG.norm_eps)
            operands = row[c], mean, spread, self.values[gain][0][c], self.values[bias][0][c]
            sources = [*((name, r, at) for at in range(len(row))), (gain, 0, c), (bias, 0, c)]
            return Formula("({} − {}) ÷ {} × {} + {}", operands, evaluate, sources, in_words)

        return working
