"""The requests over a set of minimal pairs."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from ...language import msg, plural
from ...model.corpus import BATCH_TOKENS
from ...model.costs import multiply_adds
from ...model.experiment import Experiment
from ...model.model import Model
from ...model.sites import Head
from ...pairs import effects
from ...pairs.effects import RANDOM_DRAWS, Averaged, Knockout
from ...pairs.pair import Pair, Unusable
from ...pairs.scoring import LOGIT_ROWS, Asked, ask, margins
from ...panels.estimates import ESTIMATE_COST
from ...scheduling.request import Progress, Request, T
from .pair_files import FilePairs


class Questions(NamedTuple):
    asked: list[Asked]
    unusable: list[Unusable]
    cost: float  # of scoring every pair once
    longest: int  # in tokens


@dataclass(frozen=True)
class PairSet(Request[Questions]):
    model: Model
    experiment: Experiment
    pairs: FilePairs

    label = msg("Reading the pairs")

    @property
    def cost(self) -> float:
        return 2e5 * sum(len(each.good) + len(each.bad) for each in self.pairs.result() if isinstance(each, Pair))

    def compute(self, progress: Progress) -> Questions:
        found = [ask(self.model, pair, self.experiment) for pair in self.pairs.result()]
        asked = [each for each in found if isinstance(each, Asked)]
        questions = [question for each in asked for _, question in each.signed]
        config = self.model.config
        cost = sum(multiply_adds(config, {"blocks": len(each.encoding)}) for each in questions)
        cost += sum(len(each.ids) for each in questions) * config.vocab_size * config.d_model
        longest = max((len(each.encoding) for each in questions), default=0)
        return Questions(asked, [each for each in found if isinstance(each, Unusable)], cost, longest)


@dataclass(frozen=True)
class OverPairs(Request[T]):
    pairs: PairSet

    optional = True

    @property
    def passes(self) -> float:
        return 1

    @property
    def given(self) -> tuple[Model, list[Asked], Experiment]:
        return self.pairs.model, self.pairs.result().asked, self.pairs.experiment

    @property
    def cost(self) -> float:
        return self.passes * self.pairs.result().cost

    @property
    def batch_bytes(self) -> int:
        model = self.pairs.model
        longest = self.pairs.result().longest
        stream = [name for name in model.tracer.basic_hooks if not name.endswith("hook_pattern")]
        logits = 3 * 4 * LOGIT_ROWS * model.config.vocab_size
        return logits + model.room.run_bytes({"blocks": longest}, stream, BATCH_TOKENS // longest + 1)


@dataclass(frozen=True)
class Margins(OverPairs[Tensor]):
    @property
    def label(self) -> str:
        return plural("Score {count:,} pair", "Score {count:,} pairs", len(self.pairs.result().asked))

    def compute(self, progress: Progress) -> Tensor:
        return margins(*self.given, progress=progress)


@dataclass(frozen=True)
class PairSweep(OverPairs[Averaged]):
    """Each head's effect, which is positive where the head supports the good sentence."""

    patches: bool  # or else it switches each head off
    option: str  # the part that is patched, or what replaces a head's output
    estimate: bool = False

    @property
    def label(self) -> str:
        if self.patches:
            return msg("Patch each head, by estimate") if self.estimate else msg("Patch each head, exactly")
        return msg("Switch off each head, by estimate") if self.estimate else msg("Switch off each head, exactly")

    @property
    def passes(self) -> float:
        config = self.pairs.model.config
        return ESTIMATE_COST + 2 if self.estimate else config.n_heads * (config.n_layers + 1) / 2

    @property
    def batch_bytes(self) -> int:
        model = self.pairs.model
        return super().batch_bytes + model.room.gradient_bytes(
            {"blocks": self.pairs.result().longest}, model.hook_names, 2
        )

    def compute(self, progress: Progress) -> Averaged:
        if self.patches:
            return effects.patching(*self.given, self.option, self.estimate, progress)
        changes = effects.ablation(*self.given, self.option, self.estimate, progress)
        return changes._replace(by_pair=0.0 - changes.by_pair)


@dataclass(frozen=True)
class DirectEffects(OverPairs[Averaged]):
    label = msg("Find the direct effects")
    passes = 2

    def compute(self, progress: Progress) -> Averaged:
        return effects.direct(*self.given, progress)


@dataclass(frozen=True)
class TopHeadsOff(OverPairs[Knockout]):
    by: str
    ranked: tuple[Head, ...]
    counts: tuple[int, ...]

    label = msg("Switch off the top heads")

    @property
    def passes(self) -> float:
        return len(self.counts) * (1 + RANDOM_DRAWS)

    def compute(self, progress: Progress) -> Knockout:
        return effects.knockout(*self.given, self.by, self.ranked, list(self.counts), progress)
