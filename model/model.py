"""A network with its tokenizer: what `headscope.load` returns."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from types import MappingProxyType
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from headscope.model.config import Config
from headscope.model.encoding import Encoding, Piece, Unit
from headscope.model.errors import InputError, TooLongError
from headscope.model.experiment import Experiment
from headscope.model.hooks import Call, Hook, check_hooks
from headscope.model.sites import SITES, StackName, site_config, site_names, stack_config
from headscope.model.tokenizer import Tokenizer
from headscope.model.trace import Trace
from headscope.model.transformer import Inputs, Resume, Transformer

DEFAULT_MAX_TOKENS = 512
# Text longer than this for each allowed token is refused unread, so that a huge paste costs nothing.
CHARACTERS_PER_TOKEN = 100


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    name: str
    network: Transformer
    tokenizer: Tokenizer
    target_tokenizer: Tokenizer  # differs only where the two languages have their own vocabularies
    max_tokens: int = DEFAULT_MAX_TOKENS
    folder: Path | None = None  # of a model trained by Headscope, whose parser lies beside it

    def __repr__(self) -> str:
        config = self.config
        return f"<Model {self.name}: {config.architecture}, {config.n_layers} layers of {config.n_heads} heads>"

    @property
    def config(self) -> Config:
        return self.network.config

    @property
    def device(self) -> torch.device:
        return self.network.main.token_table.device

    @property
    def token_limit(self) -> int:
        return min(self.max_tokens, self.config.n_positions or self.max_tokens)

    @cached_property
    def hook_names(self) -> tuple[str, ...]:
        """Every hook, in the order in which they run."""
        one = torch.zeros((1, 1), dtype=torch.long, device=self.device)
        call = Call(keep=None)
        with torch.inference_mode():
            self.network(Inputs(one, decoder_ids=one), call)
        return tuple(call.recorded)

    def run(
        self,
        text: str,
        pair: str | None = None,
        target: str | None = None,
        ablate: Sequence[Any] | None = None,
        hooks: Sequence[Hook] | None = None,
        *,
        experiment: Experiment | None = None,
    ) -> Trace:
        """Run the model on `text` and record everything.

        `pair` is an encoder's second sentence. `target` is what an encoder-decoder's decoder reads; it is
        generated if left out. `ablate` lists (layer, head) pairs whose `hook_z` is zeroed.
        """
        experiment = Experiment() if experiment is None else experiment
        if ablate is not None:
            if experiment and experiment.by != "zero":
                raise InputError("ablate= zeroes heads. To use their mean, list them in the experiment instead.")
            experiment = replace(experiment, heads=[*experiment.heads, *Experiment(ablate).heads], by="zero")
        encodings: dict[StackName, Encoding] = {"blocks": self.encode(text, pair)}
        if self.config.decoder:
            written = self.generate(text, experiment=experiment) if target is None else target
            encodings["decoder"] = self.encode_target(written)
        elif target is not None:
            raise InputError(f"Only an encoder-decoder takes a target, and {self.name} isn't one.")
        return self.trace(encodings, experiment, hooks or ())

    def encode(self, text: str, pair: str | None = None) -> Encoding:
        if pair is not None and self.config.architecture != "encoder":
            raise InputError(f"Only an encoder takes a sentence pair, and {self.name} isn't one.")
        self._check_text(text, "text")
        if pair is not None:
            self._check_text(pair, "second sentence")
        encoding = self.tokenizer.encode(text, pair)
        if not encoding.words:
            raise InputError("Type a sentence: the tokenizer finds nothing to read in this text.")
        return self._checked(encoding, "text")

    def encode_words(self, words: Sequence[str]) -> Encoding:
        self._check_text(" ".join(words), "sentence")
        return self._checked(self.tokenizer.encode_words(words), "sentence")

    def encode_target(self, target: str) -> Encoding:
        """What the decoder reads: its start token, then the target without its end token."""
        start_id = self.config.start_ids[0]
        start = Piece(start_id, self.target_tokenizer.spelling(start_id), special=True)
        if not target.strip():
            return Encoding((start,), (start.spelling,), (Unit(start.spelling, 0, 1, True),))
        self._check_text(target, "target")
        whole = self.target_tokenizer.encode(target)
        end = -1 if whole.units[-1].added else None
        units = (unit._replace(start=unit.start + 1, end=unit.end + 1) for unit in whole.units[:end])
        labels = (start.spelling, *whole.labels[:end])
        encoding = Encoding((start, *whole.pieces[:end]), labels, (Unit(start.spelling, 0, 1, True), *units))
        return self._checked(encoding, "target")

    def _check_text(self, text: str, what: str) -> None:
        if not isinstance(text, str):
            raise InputError(f"The {what} must be a string, not a {type(text).__name__}.")
        if len(text) > CHARACTERS_PER_TOKEN * max(self.token_limit, DEFAULT_MAX_TOKENS):
            raise TooLongError(f"The {what} has {len(text):,} characters; the limit is {self.token_limit} tokens.")
        if not text.strip():
            raise InputError(f"Type a sentence: the {what} is empty.")
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(f"The {what} has a broken character at position {error.start}.") from None

    def _checked(self, encoding: Encoding, what: str) -> Encoding:
        if len(encoding) > self.token_limit:
            hard = self.token_limit == self.config.n_positions
            reason = "the model's number of positions" if hard else "--max-tokens raises it"
            raise TooLongError(f"The {what} has {len(encoding)} tokens; the limit is {self.token_limit} ({reason}).")
        for piece in encoding.pieces:
            if piece.id >= max(self.config.vocab_size, self.config.output.vocab_size):
                raise InputError(f"The tokenizer knows {piece.spelling!r}, but the model has no embedding for it.")
        return encoding

    def inputs(self, encodings: Sequence[Encoding], target: Encoding | None = None) -> Inputs:
        """Pad encodings into one batch on the model's device."""

        def batch(rows: Sequence[list[int]], fill: int = 0) -> Tensor:
            return pad_sequence([torch.tensor(row) for row in rows], True, fill).to(self.device)

        ids = batch([encoding.ids for encoding in encodings], fill=-1)
        last_segment = max(self.config.n_segments - 1, 0)
        segments = batch([[min(piece.segment, last_segment) for piece in each.pieces] for each in encodings])
        padding = ids < 0 if len({len(encoding) for encoding in encodings}) > 1 else None
        return Inputs(ids.clamp(min=0), segments, padding, batch([target.ids]) if target else None)

    def call(self, experiment: Experiment, hooks: Sequence[Hook] = (), keep: Collection[str] | None = ()) -> Call:
        return Call([*experiment.hooks(self.config), *hooks], experiment.off, keep)

    @torch.inference_mode()
    def trace(
        self,
        encodings: Mapping[StackName, Encoding],
        experiment: Experiment,
        hooks: Sequence[Hook] = (),
        *,
        progress: Callable[[float], object] | None = None,
    ) -> Trace:
        """Run text that is already encoded. Without a target, an encoder-decoder runs its encoder alone."""
        if hooks:
            check_hooks(hooks, self.hook_names)
        call = self.call(experiment, hooks, keep=None)
        if progress:
            done, blocks = count(1), sum(stack_config(self.config, stack).n_layers for stack in encodings)
            call.after_block = lambda: progress(next(done) / blocks)
        experiment.check_links({"decoder": self.token_limit, **{stack: len(e) for stack, e in encodings.items()}})
        self.network(self.inputs([encodings["blocks"]], encodings.get("decoder")), call)

        activations = {name: value[0].cpu() for name, value in call.recorded.items()}
        call.recorded.clear()
        patterns = {}
        for site in site_names(self.config):
            if SITES[site].stack in encodings:
                names = [SITES[site].hook(layer, "pattern") for layer in range(site_config(self.config, site).n_layers)]
                patterns[site] = torch.stack([activations[name] for name in names])
                activations.update(zip(names, patterns[site], strict=True))  # views, so each weight is held once
        return Trace(self, MappingProxyType(dict(encodings)), experiment, tuple(hooks), activations, patterns)

    @torch.inference_mode()
    def unembed(self, states: Tensor) -> Tensor:
        """Logits [..., vocabulary] for output states [..., d_model]."""
        if self.network.head is None:
            raise InputError(f"{self.name} has no language head, so it predicts no tokens.")
        return self.network.head(states.to(self.device)).cpu()

    @torch.inference_mode()
    def generate(
        self,
        text: str,
        max_new_tokens: int = 40,
        *,
        experiment: Experiment | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> str:
        """Greedily write a decoder's continuation of `text`, or an encoder-decoder's target for it."""
        config = self.config
        if config.architecture == "encoder":
            raise InputError(f"{self.name} is an encoder, and doesn't generate text.")
        inputs = self.inputs([self.encode(text)])
        call = self.call(Experiment() if experiment is None else experiment)
        memory = self.network(inputs, call) if config.decoder else None
        ids = list(config.start_ids) if config.decoder else inputs.ids[0].tolist()
        given = len(ids)
        for step in range(min(max_new_tokens, self.token_limit - given)):
            read = torch.tensor([ids], device=self.device)
            if memory is None:
                states = self.network(Inputs(read), call)
            else:
                stream = self.network.stack("decoder").embed(read, None, call)
                states = self.network(inputs, call, Resume("decoder", 0, stream, memory))
            chosen = int(self.unembed(states[0, -1]).argmax())
            if chosen in config.stop_ids:
                break
            ids.append(chosen)
            if progress:
                progress((step + 1) / max_new_tokens)
        # Decoding it all keeps the space before the first new token.
        decode = self.target_tokenizer.decode
        return decode(ids).removeprefix(decode(ids[:given])).rstrip("\ufffd")
