"""The requests that look inside a feed-forward."""

from dataclasses import dataclass, replace

from torch import Tensor

from ...analysis.neuron_outputs import TokenPushes, pushes_cost, token_pushes
from ...atlas.firing import Context, Peaks, find_peaks, firing_bytes, furthest_signs, read_contexts
from ...circuits.neurons import MEASURED, NeuronEffects, neuron_effects, neurons_bytes
from ...language import msg, plural
from ...model.corpus import BATCH_TOKENS
from ...model.experiment import Experiment, Neuron
from ...model.model import Model
from ...panels.files import File
from ...scheduling.request import Progress, Request, T
from ..heads import corpus
from .circuit_requests import OverCases


def with_layer_on(experiment: Experiment, layer: int) -> Experiment:
    """A neuron that is off still fires. Those of later layers can't change that, and would only start a new scan."""
    return replace(experiment, neurons=[each for each in experiment.neurons if each.layer < layer]) or Experiment()


@dataclass(frozen=True)
class Effects(OverCases[NeuronEffects]):
    layer: int

    label = msg("Measure the neurons")

    @property
    def passes(self) -> float:
        return 3 + (MEASURED + 4) * (1 - self.layer / self.contrast.graph.depth)

    @property
    def held_bytes(self) -> int:
        return neurons_bytes(self.contrast)

    def compute(self, progress: Progress) -> NeuronEffects:
        return neuron_effects(self.contrast, self.layer, progress=progress)


@dataclass(frozen=True)
class Signs(OverCases[Tensor]):
    layer: int

    optional = False
    passes = 2

    def compute(self, progress: Progress) -> Tensor:
        contrast = self.contrast
        texts = [text for case in contrast.cases for text in (case.source, case.into)]
        return furthest_signs(contrast.model, self.layer, texts, with_layer_on(contrast.experiment, self.layer))


@dataclass(frozen=True)
class _UpToLayer(corpus.OverTexts[T]):
    layer: int

    @property
    def cost(self) -> float:
        return super().cost * (self.layer + 1) / self.model.config.n_layers

    @property
    def batch_bytes(self) -> int:
        return firing_bytes(self.model, self._most_tokens, max(BATCH_TOKENS // self._most_tokens, 1))


@dataclass(frozen=True)
class Firing(_UpToLayer[Peaks]):
    corpus: File

    @property
    def lengths(self) -> list[int]:
        return corpus.Outline(self.corpus).result().lengths

    @property
    def label(self) -> str:
        return plural("Scan {count:,} text", "Scan {count:,} texts", len(self.lengths))

    def compute(self, progress: Progress) -> Peaks:
        texts = dict.fromkeys(filter(None, map(str.strip, self.corpus.texts())))  # a repeat would fill the list
        return find_peaks(self.model, self.layer, list(texts), self.experiment, progress)


@dataclass(frozen=True)
class Contexts(_UpToLayer[list[Context]]):
    neuron: int
    sign: int
    texts: tuple[str, ...]

    optional = False

    @property
    def lengths(self) -> list[int]:
        return list(map(corpus.length, self.texts))

    def compute(self, progress: Progress) -> list[Context]:
        return read_contexts(self.model, self.layer, self.neuron, self.sign, self.texts, self.experiment)


@dataclass(frozen=True)
class Pushes(Request[TokenPushes]):
    model: Model
    neuron: Neuron
    sign: int
    experiment: Experiment

    @property
    def cost(self) -> float:
        return pushes_cost(self.model.config)

    def compute(self, progress: Progress) -> TokenPushes:
        return token_pushes(self.model.transformer, self.neuron.layer, self.neuron.neuron, self.sign, self.experiment)
