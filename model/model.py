"""A network with its tokenizer: what `headscope.load` returns."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..language import msg, msg_in
from .average_token import AverageToken
from .catalogue import BUNDLED
from .chat import Messages, Switches
from .config import Config
from .costs import Lengths, lengths_of
from .embedding import Embedder, embed, read_embedder
from .encoding import Encoding
from .errors import InputError
from .experiment import Experiment
from .generation import USUAL_ANSWER_LENGTH
from .head_weights import HeadWeights, head_weights
from .hooks import Hook, Selector
from .inputs import USUAL_MOST_TOKENS, Inputs
from .lazy import lazy
from .network import Batch, Network, Tokens
from .origins import Origins
from .room import Room
from .runner import run_batch
from .sampling import Sampling
from .sites import Head, StackName
from .tokenizing.tokenizer import Tokenizer
from .trace import Trace
from .tracer import Tracer
from .transformer import Transformer
from .writer import Writer


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The public face of a model. Its parts do the work: `inputs`, `room`, `tracer` and `writer`."""

    name: str
    network: Network
    tokenizer: Tokenizer
    target_tokenizer: Tokenizer  # differs only where the two languages have their own vocabularies
    max_tokens: int | None = None  # None for the model's own limit, up to USUAL_MOST_TOKENS
    folder: Path | None = None  # of a model trained by Headscope, whose parser lies beside it
    memory: int | None = None  # the most bytes that a run may take; None for whatever is free
    draw: Callable[[Trace], str] | None = None  # a trace as HTML, for notebooks; drawing lives above this layer
    origins: Origins | None = None  # known only of a model that Headscope trained
    base: str | None = None  # the model that an adapter was added to
    checkpoint: Path | None = None  # the folder of the config that it was opened from

    def __repr__(self) -> str:
        config = self.config
        return f"<Model {self.name}: {config.architecture}, {config.n_layers} layers of {config.n_heads} heads>"

    @property
    def config(self) -> Config:
        return self.network.config

    @property
    def transformer(self) -> Transformer:
        """The network, for work that reads its layers or their weights. One that hides them is refused."""
        self.config.require("insides")
        assert isinstance(self.network, Transformer)
        return self.network

    @property
    def device(self) -> torch.device:
        return self.network.device

    @property
    def described(self) -> str:
        """Its name, and whether its weights are held in 16 bits."""
        held = self.network.token_table.dtype
        kind = str(held).removeprefix("torch.")
        name = msg_in("the model's name", "bundled") if self.name == BUNDLED else self.name
        return msg("{model} ({kind} weights)", model=name, kind=kind) if held.itemsize < 4 else name

    @property
    def token_limit(self) -> int:
        most = self.max_tokens or USUAL_MOST_TOKENS
        return min(most, self.config.n_positions or most)

    @property
    def labels(self) -> list[str] | None:
        """The names of a fine-tuned head's classes."""
        task = self.config.task
        return list(task.labels) if task and task.kind != "answer" else None

    @lazy
    def hook_names(self) -> tuple[str, ...]:
        """Every hook, in the order in which they run."""
        one = Tokens(torch.zeros((1, 1), dtype=torch.long, device=self.device), (1,))
        return tuple(run_batch(self.network, Batch(one, one), keep=None))

    @lazy
    def inputs(self) -> Inputs:
        return Inputs(self.name, self.config, self.tokenizer, self.target_tokenizer, self.token_limit)

    @property
    def room(self) -> Room:
        return Room(self.config, self.network.dtype, self.memory)

    @property
    def tracer(self) -> Tracer:
        return Tracer(self)  # not kept, since a cycle would delay freeing the weights

    @property
    def writer(self) -> Writer:
        return Writer(self.network, self.inputs)

    @lazy
    def average_token(self) -> AverageToken:
        return AverageToken(self.network)

    @lazy
    def embedder(self) -> Embedder:
        return read_embedder(self.checkpoint, self.config)

    def embed(self, text: str, prompt_name: str | None = None) -> Tensor:
        """Give the text's vector, as sentence-transformers does. `prompt_name` picks one of the model's own prompts."""
        return embed(self, text, prompt_name)

    def head_weights(self, layer: int, head: int, site: str = "self") -> HeadWeights:
        """Copy a head's W_Q, W_K, W_V and W_O to the CPU, as the checkpoint has them but in float32 at least."""
        return head_weights(self.transformer, Head(layer, head, site))

    def run(
        self,
        text: str,
        pair: str | None = None,
        target: str | None = None,
        ablate: Sequence[Any] | None = None,
        hooks: Sequence[Hook] | None = None,
        *,
        experiment: Experiment | None = None,
        keep: Selector | Iterable[str] | None = None,
    ) -> Trace:
        """Run the model on `text` and record everything, or only what `keep` names or accepts.

        `pair` is an encoder's second sentence. `target` is what an encoder-decoder's decoder reads; it is
        generated if left out. `ablate` lists (layer, head) pairs whose `hook_z` is zeroed.
        """
        experiment = Experiment() if experiment is None else experiment
        if ablate is not None:
            if experiment and experiment.by != "zero":
                raise InputError(msg("ablate= zeroes heads. To use their mean, list them in the experiment instead."))
            experiment = replace(experiment, heads=[*experiment.heads, *Experiment(ablate).heads], by="zero")
        source = self.inputs.encode(text, pair)
        kept = self.tracer.hooks_to_keep(keep)
        encodings: dict[StackName, Encoding] = {"blocks": source}
        if target is not None:
            encodings["decoder"] = self.inputs.encode_target(target)
        elif self.config.reads_text_twice:
            encodings["decoder"] = self.inputs.shifted(source)
        elif self.config.writes_target:
            self._check_room(lengths_of(encodings), kept)
            encodings["decoder"] = self.writer.target_for(source, experiment)
        return self.tracer.trace(encodings, experiment, hooks or (), keep=kept)

    def chat(
        self,
        messages: Messages,
        max_new_tokens: int = USUAL_ANSWER_LENGTH,
        *,
        experiment: Experiment | None = None,
        keep: Selector | Iterable[str] | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
        template: Switches | None = None,
    ) -> Trace:
        """Put the messages in the model's template, let it answer as `generate` does, and trace the whole.

        `template` sets the template's own variables, such as {"enable_thinking": False}.
        """
        sampling = Sampling.asked(temperature, top_k, top_p, seed)
        prompt = self.inputs.encode_chat(messages, template)
        kept = self.tracer.hooks_to_keep(keep)
        self._check_room({"blocks": len(prompt)}, kept)
        answered = self.writer.answered(prompt, max_new_tokens, experiment, sampling)
        return self.tracer.trace({"blocks": answered}, experiment or Experiment(), keep=kept)

    def _check_room(self, lengths: Lengths, kept: Collection[str]) -> None:
        """Refuse a trace before the slow writing that comes first."""
        self.room.check(lengths, self.tracer.recorded_at_once(lengths, kept))

    def generate(
        self,
        text: str,
        max_new_tokens: int = 40,
        *,
        experiment: Experiment | None = None,
        progress: Callable[[float], object] | None = None,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int | None = None,
    ) -> str:
        """Write a decoder's continuation of `text`, or an encoder-decoder's target for it.

        It takes the likeliest token each time, unless `temperature`, `top_k`, `top_p` or `seed` asks it to sample.
        """
        sampling = Sampling.asked(temperature, top_k, top_p, seed)
        encoding = self.inputs.encode(text)
        self.room.check({"blocks": len(encoding)}, ())
        on_token = (lambda ids: progress(len(ids) / max_new_tokens)) if progress else None
        written = self.writer.write(encoding, max_new_tokens, experiment, on_token, sampling=sampling)
        return self.writer.spell(encoding, written)
