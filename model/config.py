"""The frozen description of a Transformer. Layers branch on these fields, never on a family's name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .abilities import Ability, UnableError

Activation = Literal["relu", "gelu", "gelu_tanh", "silu"]
TaskKind = Literal["text", "tokens", "answer"]


@dataclass(frozen=True)
class Rotary:
    """Rotary positions (Su et al. 2021) on the first `width` dimensions of each head."""

    width: int
    base: float = 10000.0
    slowed: tuple[float, ...] = ()  # how many times more slowly each pair turns, to stretch the context
    gain: float = 1.0  # lengthens the turned part of q and k


@dataclass(frozen=True)
class AttentionRule:
    """How one layer turns q and k into scores."""

    scale: float
    rotary: Rotary | None = None
    window: int | None = None  # the furthest that a token can look, in positions
    cap: float | None = None  # scores become cap · tanh(score / cap)


@dataclass(frozen=True)
class Task:
    """A fine-tuned head: for the whole text, for each token, or for where an answer starts and ends."""

    kind: TaskKind
    labels: tuple[str, ...]
    scores: str  # how logits are read: "softmax", "sigmoid", "value" for a regression, or one "logit"
    activation: str | None  # of a dense layer before the last
    bias: bool
    padding_id: int | None  # a decoder's class is read at its last token but this one
    normalised: bool = False  # a norm follows the dense layer
    averaged: bool = False  # a text's class is read from the mean of its tokens' vectors

    @property
    def is_raw(self) -> bool:
        """Whether its outputs are watched as they are, and not as probabilities."""
        return self.scores in ("value", "logit")


@dataclass(frozen=True)
class Config:
    """One stack of blocks. The defaults are the 2017 encoder."""

    vocab_size: int
    d_model: int
    n_layers: int
    n_heads: int
    d_head: int
    d_mlp: int
    n_positions: int | None  # None: the position scheme has no end

    # What is normalised: the sum (post), a sub-layer's input (pre, parallel), its output, or both of those.
    norm_placement: Literal["post", "pre", "parallel", "output", "both"] = "post"
    norm_kind: Literal["layer", "rms"] = "layer"
    norm_eps: float = 1e-5
    norm_bias: bool = True  # of a LayerNorm
    embed_norm: bool = False
    first_norm: bool = True  # False: the embeddings' norm serves the first attention layer too
    final_norm: bool = False

    positions: Literal["sinusoidal", "learned", "rotary", "relative"] = "sinusoidal"
    sines_first: bool = False  # all sines and then all cosines, instead of interleaved
    padding_id: int | None = None  # a token that takes no position; real positions start just after it
    also_relative: bool = False  # a bias for each distance besides the vectors that are added
    relative_buckets: int = 32
    relative_max_distance: int = 128

    d_embed: int | None = None  # narrow embeddings, projected up to d_model
    widened_first: bool = False  # before positions are added; the heads then project down again
    embed_scale: float = 1.0
    n_segments: int = 0

    causal: bool = False
    n_kv_heads: int | None = None  # fewer than n_heads: grouped queries
    rules: tuple[AttentionRule, ...] = ()  # one for each layer; none means 1/√d_head and nothing else
    qk_norm: Literal["head", "layer"] | None = None  # over each head's q and k, or over all heads' together
    qkv_bias: bool = True
    out_bias: bool = True
    cross_attention: bool = False

    activation: Activation = "relu"
    gated: bool = False
    mlp_bias: bool = True

    # "masked" puts a dense layer, the activation and a norm before the unembedding, as BERT does. "opaque" is unknown.
    language_head: Literal["linear", "masked", "opaque"] | None = None
    logit_scale: float = 1.0
    logit_bias: bool = False
    logit_cap: float | None = None

    without: tuple[str, ...] = ()  # parts that a toy was built without, named as an experiment's `off` names them

    task: Task | None = None  # it reads the last stack's output

    decoder: Config | None = None  # the second stack of an encoder-decoder
    begin_id: int | None = None  # a lone decoder's mark for the start of a text, which its tokenizer may not add
    start_ids: tuple[int, ...] = ()  # what a decoder reads first, then any token it is forced to write
    stop_ids: tuple[int, ...] = ()
    banned: tuple[tuple[int, ...], ...] = ()  # runs of tokens that it must never write

    # Without "insides", only the sizes, `causal`, the heads and the ids above describe the model.
    lacks: tuple[Ability, ...] = ()
    no_attention: tuple[int, ...] = ()  # the layers of a hybrid that mix tokens in another way, or not at all

    def can(self, ability: Ability) -> bool:
        return ability not in self.lacks

    def require(self, ability: Ability) -> None:
        if not self.can(ability):
            raise UnableError.lacking(ability)

    @property
    def attention_layers(self) -> list[int]:
        return [layer for layer in range(self.n_layers) if layer not in self.no_attention]

    @property
    def has_distance_bias(self) -> bool:
        return self.positions == "relative" or self.also_relative

    @property
    def kv_heads(self) -> int:
        return self.n_kv_heads or self.n_heads

    @property
    def embed_width(self) -> int:
        return self.d_embed or self.d_model

    @property
    def position_width(self) -> int:
        return self.d_model if self.widened_first else self.embed_width

    def rule(self, layer: int) -> AttentionRule:
        return self.rules[layer] if self.rules else AttentionRule(self.d_head**-0.5)

    @property
    def output(self) -> Config:
        """The stack whose last block gives the model's output."""
        return self.decoder or self

    @property
    def takes_pair(self) -> bool:
        return self.architecture == "encoder" or self.task is not None

    @property
    def reads_text_twice(self) -> bool:
        """Whether the decoder reads the text itself, one place later, as it does under a fine-tuned head."""
        return bool(self.decoder and self.task)

    @property
    def writes_target(self) -> bool:
        return bool(self.decoder) and not self.reads_text_twice

    @property
    def architecture(self) -> Literal["encoder", "decoder", "encoder-decoder"]:
        return "encoder-decoder" if self.decoder else "decoder" if self.causal else "encoder"
