"""A network with its tokenizer: what `headscope.load` returns."""

import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from types import MappingProxyType
from typing import Any

import torch

from .chat import Messages, check_messages
from .config import Config
from .costs import Lengths, kept_numbers, lengths_of, working_numbers
from .encoding import Encoding, Piece, first_tokens, followed_by, preceded_by, with_roles
from .errors import InputError, TooLongError
from .experiment import Experiment
from .generation import USUAL_ANSWER_LENGTH, Written, usual_target_length, write
from .hooks import Hook, Selector, check_hooks, selected
from .lazy import lazy
from .linear import mean_row
from .memory import check_room
from .origins import Origins
from .runner import pad, run_batch
from .sites import SITES, StackName, place_of, site_config, site_names, stack_config
from .tokenizing.tokenizer import Tokenizer
from .trace import Trace
from .transformer import Batch, Tokens, Transformer

DEFAULT_MAX_TOKENS = 512
# Text longer than this for each allowed token is refused unread, so that a huge paste costs nothing.
CHARACTERS_PER_TOKEN = 100
_BASIC = ("hook_pattern", ".0.hook_resid_pre", "hook_resid_post", "hook_final")


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    name: str
    network: Transformer
    tokenizer: Tokenizer
    target_tokenizer: Tokenizer  # differs only where the two languages have their own vocabularies
    max_tokens: int = DEFAULT_MAX_TOKENS
    folder: Path | None = None  # of a model trained by Headscope, whose parser lies beside it
    memory: int | None = None  # the most bytes that a run may take; None for whatever is free
    draw: Callable[[Trace], str] | None = None  # a trace as HTML, for notebooks; drawing lives above this layer
    origins: Origins | None = None  # known only of a model that Headscope trained

    def __repr__(self) -> str:
        config = self.config
        return f"<Model {self.name}: {config.architecture}, {config.n_layers} layers of {config.n_heads} heads>"

    @property
    def config(self) -> Config:
        return self.network.config

    @property
    def device(self) -> torch.device:
        return self.network.device

    @property
    def described(self) -> str:
        """Its name, and whether its weights are held in 16 bits."""
        held = self.network.blocks.token_table.dtype
        return f"{self.name} ({str(held).removeprefix('torch.')} weights)" if held.itemsize < 4 else self.name

    @property
    def token_limit(self) -> int:
        return min(self.max_tokens, self.config.n_positions or self.max_tokens)

    @property
    def labels(self) -> list[str] | None:
        """The names of a fine-tuned head's classes."""
        task = self.config.task
        return list(task.labels) if task and task.kind != "answer" else None

    @property
    def takes_pair(self) -> bool:
        return self.config.architecture == "encoder" or self.config.task is not None

    @property
    def reads_text_twice(self) -> bool:
        """An encoder-decoder with a fine-tuned head has its decoder read the text itself, one place later."""
        return bool(self.config.decoder and self.config.task)

    @property
    def writes_target(self) -> bool:
        return bool(self.config.decoder) and not self.reads_text_twice

    @property
    def can_chat(self) -> bool:
        writes = self.config.causal and self.network.head is not None and not self.config.task
        return writes and self.tokenizer.chat_template is not None

    @lazy
    def mean_embedding(self) -> torch.Tensor:
        return mean_row(self.network.blocks.token_table, self.network.dtype)

    @lazy
    def mean_unembedding(self) -> tuple[torch.Tensor, float]:
        """The direction and the bias of the average token's logit."""
        head = self.network.head
        assert head is not None
        direction = mean_row(head.weight, self.network.dtype).cpu() * self.config.output.logit_scale
        return direction, 0.0 if head.bias is None else float(head.bias.mean())

    @lazy
    def hook_names(self) -> tuple[str, ...]:
        """Every hook, in the order in which they run."""
        one = Tokens(torch.zeros((1, 1), dtype=torch.long, device=self.device), (1,))
        return tuple(run_batch(self.network, Batch(one, one), keep=None))

    @lazy
    def basic_hooks(self) -> frozenset[str]:
        """What a trace's attention, residual norms and logits are made from."""
        return frozenset(name for name in self.hook_names if name.endswith(_BASIC))

    def run_bytes(self, lengths: Lengths, keep: Iterable[str], rows: int = 1) -> int:
        """About the most memory that a run takes, besides the weights."""
        numbers = kept_numbers(self.config, lengths, keep) + working_numbers(self.config, lengths)
        return rows * numbers * self.network.dtype.itemsize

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
                raise InputError("ablate= zeroes heads. To use their mean, list them in the experiment instead.")
            experiment = replace(experiment, heads=[*experiment.heads, *Experiment(ablate).heads], by="zero")
        encodings: dict[StackName, Encoding] = {"blocks": self.encode(text, pair)}
        kept = None if keep is None else self._kept(keep)
        if target is not None:
            encodings["decoder"] = self.encode_target(target)
        elif self.reads_text_twice:
            encodings["decoder"] = self.shifted(encodings["blocks"])
        elif self.config.decoder:
            self._check_room(encodings, kept)
            written = self.write(encodings["blocks"], usual_target_length(encodings["blocks"]), experiment)
            if written.stop_id is None:
                advice = "For more, pass target=model.generate(text, max_new_tokens=...)."
                warnings.warn(f"The model hadn't finished after {len(written.ids)} tokens. {advice}", stacklevel=2)
            encodings["decoder"] = self.encode_written_target(written)
        return self.trace(encodings, experiment, hooks or (), keep=kept)

    def chat(
        self,
        messages: Messages,
        max_new_tokens: int = USUAL_ANSWER_LENGTH,
        *,
        experiment: Experiment | None = None,
        keep: Selector | Iterable[str] | None = None,
    ) -> Trace:
        """Put the messages in the model's template, let it answer greedily, and trace the whole."""
        prompt, kept = self.encode_chat(messages), None if keep is None else self._kept(keep)
        self._check_room({"blocks": prompt}, kept)
        answered = self.going_on(prompt, len(prompt), self.write(prompt, max_new_tokens, experiment).ids)
        return self.trace({"blocks": answered}, experiment or Experiment(), keep=kept)

    def encode_chat(self, messages: Messages) -> Encoding:
        if not self.can_chat:
            raise InputError(f"{self.name} has no chat template. Use run() or generate().")
        check_messages(messages)
        self._check_text(" ".join(message["content"] for message in messages), "conversation")
        return self.checked(self.tokenizer.encode_chat(messages), "conversation")

    def going_on(self, encoding: Encoding, count: int, ids: Sequence[int]) -> Encoding:
        """The first `count` tokens of what the last stack read, and then these as an answer."""
        answer = self.target_tokenizer.encode_ids(ids)
        if any(piece.role for piece in encoding.pieces):
            answer = with_roles(answer, [("assistant", (0, sys.maxsize))])
        return self.checked(followed_by(first_tokens(encoding, count), answer), "text with its answer")

    @lazy
    def mask_id(self) -> int:
        mask = self.tokenizer.mask_token or ""
        return next(piece.id for piece in self.tokenizer.encode(mask).pieces if piece.spelling == mask)

    def masked(self, text: Encoding, position: int) -> Encoding:
        hidden = text.pieces[position]._replace(id=self.mask_id)
        return replace(text, pieces=(*text.pieces[:position], hidden, *text.pieces[position + 1 :]))

    def shifted(self, text: Encoding) -> Encoding:
        return replace(preceded_by(self._start_pieces()[:1], first_tokens(text, len(text) - 1)), answer_start=None)

    def _check_room(self, encodings: Mapping[StackName, Encoding], keep: Collection[str] | None) -> None:
        check_room(self.run_bytes(lengths_of(encodings), self.hook_names if keep is None else keep), self.memory)

    def _kept(self, keep: Selector | Iterable[str]) -> set[str]:
        selectors = [keep] if isinstance(keep, str) or callable(keep) else keep
        asked = {name for selector in selectors for name in selected(selector, self.hook_names)}
        return asked | self.basic_hooks

    def encode(self, text: str, pair: str | None = None, written: Sequence[int] = ()) -> Encoding:
        """`written` are the ids of the end of `text`, where the model wrote that itself."""
        if pair is not None and not self.takes_pair:
            raise InputError(f"Only an encoder or a classifier takes a sentence pair, and {self.name} is neither.")
        self._check_text(text, "text")
        if pair is not None:
            self._check_text(pair, "second sentence")
        encoding = self.tokenizer.encode_continued(text, written) if written else self.tokenizer.encode(text, pair)
        if not encoding.words:
            raise InputError("Type a sentence: the tokenizer finds nothing to read in this text.")
        return self.checked(encoding, "text" if pair is None else "pair of sentences")

    def encode_words(self, words: Sequence[str]) -> Encoding:
        self._check_text(" ".join(words), "sentence")
        return self.checked(self.tokenizer.encode_words(words), "sentence")

    def encode_target(self, target: str) -> Encoding:
        """What the decoder reads: its start token, then the target without its end token."""
        if not self.config.decoder:
            raise InputError(f"Only an encoder-decoder takes a target, and {self.name} isn't one.")
        start = self._start_pieces()[:1]  # the tokenizer adds any other itself
        if isinstance(target, str) and not target.strip():
            return preceded_by(start, Encoding((), (), ()))
        self._check_text(target, "target")
        whole = self.target_tokenizer.encode(target)
        if whole.units[-1].added:
            whole = Encoding(whole.pieces[:-1], whole.labels[:-1], whole.units[:-1], next_label=whole.labels[-1])
        return self.checked(preceded_by(start, whole), "target")

    def encode_written_target(self, written: Written) -> Encoding:
        """The same from the very ids that the model wrote, which their text may not split into again."""
        tokenizer = self.target_tokenizer
        stop = "" if written.stop_id is None else tokenizer.spelling(written.stop_id)
        return preceded_by(self._start_pieces(), replace(tokenizer.encode_ids(written.ids), next_label=stop))

    def _start_pieces(self) -> list[Piece]:
        return [Piece(id_, self.target_tokenizer.spelling(id_), special=True) for id_ in self.config.start_ids]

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

    def checked(self, encoding: Encoding, what: str) -> Encoding:
        if len(encoding) > self.token_limit:
            hard = self.token_limit == self.config.n_positions
            reason = "the model's number of positions" if hard else "--max-tokens raises it"
            raise TooLongError(f"The {what} has {len(encoding)} tokens; the limit is {self.token_limit} ({reason}).")
        for piece in encoding.pieces:
            if piece.id >= max(self.config.vocab_size, self.config.output.vocab_size):
                raise InputError(f"The tokenizer knows {piece.spelling!r}, but the model has no embedding for it.")
        return encoding

    def trace(
        self,
        encodings: Mapping[StackName, Encoding],
        experiment: Experiment,
        hooks: Sequence[Hook] = (),
        *,
        keep: Collection[str] | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Trace:
        """Run text that is already encoded. Without a target, an encoder-decoder runs its encoder alone."""
        if hooks:
            check_hooks(hooks, self.hook_names)
        experiment.check(self.config)
        experiment.check_links({"decoder": self.token_limit, **{stack: len(e) for stack, e in encodings.items()}})
        self._check_room(encodings, keep)
        # Each layer's weights go straight into one tensor, so that they are never held twice.
        patterns: dict[str, torch.Tensor] = {}
        places: dict[str, torch.Tensor] = {}
        for site in (SITES[name] for name in site_names(self.config) if SITES[name].stack in encodings):
            config = site_config(self.config, site.name)
            shape = config.n_layers, config.n_heads, len(encodings[site.stack]), len(encodings[site.key_stack])
            patterns[site.name] = torch.empty(shape, dtype=self.network.dtype)
            places |= {site.hook(layer, "pattern"): rows[None] for layer, rows in enumerate(patterns[site.name])}
        done, blocks = count(1), sum(stack_config(self.config, stack).n_layers for stack in encodings)
        recorded = run_batch(
            self.network,
            self.batch_of(encodings),
            keep,
            experiment=experiment,
            hooks=hooks,
            after_block=(lambda: progress(next(done) / blocks)) if progress else None,
            into=places,
        )
        activations = {name: recorded.pop(name)[0].cpu() for name in list(recorded)}
        return Trace(self, MappingProxyType(dict(encodings)), experiment, tuple(hooks), activations, patterns)

    def record_more(self, trace: Trace, names: Collection[str]) -> dict[str, torch.Tensor]:
        """Activations that a trace didn't keep. Only the blocks from the first to the last of them run again."""
        stack, layer = min(map(place_of, names))
        options: dict[str, Any] = {"experiment": trace.experiment, "hooks": trace.hooks}
        recorded = run_batch(
            self.network, self.batch_of(trace.encodings), names, resume=trace.resume(stack, layer), **options
        )
        return {name: value[0].cpu() for name, value in recorded.items()}

    def batch_of(self, encodings: Mapping[StackName, Encoding], rows: int = 1) -> Batch:
        """One text and its target, `rows` times over."""
        targets = [encodings["decoder"]] * rows if "decoder" in encodings else None
        return pad(self.network, [encodings["blocks"]] * rows, targets)

    def write(
        self,
        text: Encoding,
        most_tokens: int,
        experiment: Experiment | None = None,
        on_token: Callable[[Sequence[int]], object] | None = None,
    ) -> Written:
        """The ids that the model writes for `text`, as far as the token limit allows."""
        if self.config.architecture == "encoder":
            raise InputError(f"{self.name} is an encoder, and doesn't generate text.")
        room = self.token_limit - len(self.config.start_ids if self.config.decoder else text)
        return write(self.network, text, min(most_tokens, room), experiment, on_token)

    def generate(
        self,
        text: str,
        max_new_tokens: int = 40,
        *,
        experiment: Experiment | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> str:
        """Greedily write a decoder's continuation of `text`, or an encoder-decoder's target for it."""
        encoding, decode = self.encode(text), self.target_tokenizer.decode
        given = self.config.start_ids if self.config.decoder else encoding.ids[: encoding.open_length]
        on_token = (lambda ids: progress(len(ids) / max_new_tokens)) if progress else None
        written = self.write(encoding, max_new_tokens, experiment, on_token)
        # Decoding it all keeps the space before the first new token.
        return decode([*given, *written.ids]).removeprefix(decode(given)).rstrip("\ufffd")
