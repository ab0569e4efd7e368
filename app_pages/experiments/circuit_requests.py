"""What a circuit is found for, and the requests that find and check it."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ...circuits.contrast import Case, Contrast
from ...circuits.evaluation import Outcome, evaluate
from ...circuits.paths import mean_path_effects, paths_bytes
from ...circuits.scoring import STEPS, edge_scores
from ...circuits.selection import best_edges, random_edges, ranked_edges
from ...language import message_of, msg
from ...model.costs import multiply_adds
from ...model.errors import InputError
from ...pairs.cases import case_of
from ...pairs.pair import Unusable
from ...panels import Run
from ...panels.watching.watched import Output
from ...scheduling.request import Progress, Request, T, remembered_for_page
from .pair_requests import PairSet

MOST_PAIRS = 64
_FEWEST_TO_HALVE = 4
_BYTES_OF_A_LOGIT = 12  # with its log-probability and its gradient
_COST_OF_A_CIRCUIT = 2  # passes: each head reads a stream of its own


class Cases(NamedTuple):
    scored: list[Case]  # those that choose the edges
    measured: list[Case]  # those that show how much the edges keep
    left_out: list[Unusable]


@dataclass(frozen=True)
class OfTwoTexts(Request[Cases]):
    output: Output
    into: Run

    is_shared = False  # a measure holds its trace

    @property
    def source(self) -> Run | PairSet:
        return self.output.run

    def compute(self, progress: Progress) -> Cases:
        cases = [Case(self.output.run.source, self.into.source, self.output.measure)]
        return Cases(cases, cases, [])


@dataclass(frozen=True)
class OfPairs(Request[Cases]):
    source: PairSet

    label = msg("Reading the pairs")

    def compute(self, progress: Progress) -> Cases:
        asked, unusable = self.source.result()[:2]
        cases: list[Case] = []
        left_out = list(unusable)
        for each in asked:
            if len(cases) == MOST_PAIRS:
                break
            try:
                cases.append(case_of(self.source.model, each.pair))
            except InputError as error:
                left_out.append(Unusable(each.pair.row, message_of(error)))
        if len(cases) < _FEWEST_TO_HALVE:
            return Cases(cases, cases, left_out)
        # By twos, since sets often alternate between two forms of a sentence.
        scored = [case for at, case in enumerate(cases) if at % 4 in (0, 3)]
        measured = [case for at, case in enumerate(cases) if at % 4 in (1, 2)]
        return Cases(scored, measured, left_out)


Subject = OfTwoTexts | OfPairs


@remembered_for_page
def contrast_of(subject: Subject, side: str) -> Contrast:
    """`side` is "scored" or "measured"."""
    return Contrast(subject.source.model, tuple(getattr(subject.result(), side)), subject.source.experiment)


@dataclass(frozen=True)
class OverCases(Request[T]):
    subject: Subject

    optional = True
    side = "measured"

    @property
    def contrast(self) -> Contrast:
        return contrast_of(self.subject, self.side)

    @property
    def passes(self) -> float:
        raise NotImplementedError

    @property
    def readings(self) -> float:
        """How often each case's measure is computed."""
        return self.passes

    def _logits(self, case: Case) -> int:
        model = self.contrast.model
        return len(case.measure.positions) * model.config.vocab_size if model.network.head else 0

    @property
    def cost(self) -> float:
        config, cases = self.contrast.model.config, self.contrast.cases
        running = sum(multiply_adds(config, {"blocks": len(case.source)}) for case in cases)
        return self.passes * running + self.readings * sum(map(self._logits, cases)) * config.d_model

    @property
    def held_bytes(self) -> int:
        """All of it, since it reports progress in the middle of a batch."""
        logits = max(sum(map(self._logits, group)) for group in self.contrast.groups)
        return self.contrast.batch_bytes + _BYTES_OF_A_LOGIT * logits


@dataclass(frozen=True)
class Difference(OverCases[Outcome]):
    """The two plain runs. It fails if they give the same."""

    optional = False
    passes = 2

    def compute(self, progress: Progress) -> Outcome:
        return evaluate(self.contrast, [])


class Scored(NamedTuple):
    scores: Tensor  # [receiver, sender]
    order: Tensor  # of the places in that table, less those that score 0


@dataclass(frozen=True)
class EdgeScores(OverCases[Scored]):
    label = msg("Score every edge")
    side = "scored"
    passes = 2 + 3 * STEPS

    def compute(self, progress: Progress) -> Scored:
        contrast = self.contrast
        scores = edge_scores(contrast, progress=progress)
        order = ranked_edges(contrast.graph, scores)
        return Scored(scores, order[scores.flatten()[order] != 0])


def scores_of(subject: Subject) -> Scored:
    Difference(subject).result()
    return EdgeScores(subject).result()


@dataclass(frozen=True)
class Kept(OverCases[Outcome]):
    """Real runs with the best edges at each size, and then with as many random ones."""

    sizes: tuple[int, ...]

    label = msg("Measure what the edges keep")

    @property
    def passes(self) -> float:
        return 2 + 2 * len(self.sizes) * _COST_OF_A_CIRCUIT

    def compute(self, progress: Progress) -> Outcome:
        contrast = self.contrast
        graph, order = contrast.graph, EdgeScores(self.subject).result().order
        best = [best_edges(graph, order, size) for size in self.sizes]
        by_chance = [random_edges(graph)[:size] for size in self.sizes]
        return evaluate(contrast, [graph.keeping(places) for places in (*best, *by_chance)], progress)


@dataclass(frozen=True)
class WithoutEdge(OverCases[Outcome]):
    """Real runs of the whole model, and then of a circuit, in which one edge carries the other text's numbers."""

    place: int
    size: int

    label = msg("Check the edge")
    passes = 2 + 2 * _COST_OF_A_CIRCUIT

    def compute(self, progress: Progress) -> Outcome:
        contrast = self.contrast
        graph, order = contrast.graph, EdgeScores(self.subject).result().order
        others = ~graph.keeping(torch.tensor([self.place]))
        circuit = graph.keeping(best_edges(graph, order, self.size))
        return evaluate(contrast, [graph.edges & others, circuit & others], progress)


@dataclass(frozen=True)
class PathEffects(OverCases[Tensor]):
    """[sender]: exact path patching into one receiver, from every sender or from one."""

    receiver: str
    sender: str | None = None

    label = msg("Patch each edge into this part")

    @property
    def readings(self) -> float:
        graph = self.contrast.graph
        return 1 if self.sender else int(graph.edges[graph.receiver_index(self.receiver)].sum())

    @property
    def passes(self) -> float:
        graph = self.contrast.graph
        node, _ = graph.ports[graph.receiver_index(self.receiver)]
        return 2 + self.readings * (1 - node.layer / graph.depth)

    @property
    def held_bytes(self) -> int:
        contrast = self.contrast
        return super().held_bytes + max(paths_bytes(contrast.model, case.source) for case in contrast.cases)

    def compute(self, progress: Progress) -> Tensor:
        return mean_path_effects(self.contrast, self.receiver, [self.sender] if self.sender else None, progress)
