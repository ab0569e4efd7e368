"""A model on one text under one experiment. Nothing is computed until it is read."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, TypeVar

from ..analysis.maps import AttentionMaps, attention_maps
from ..analysis.measures import Measure
from ..analysis.predictions import predicted_positions
from ..analysis.readings import hooks_read
from ..analysis.residual import overflowed
from ..model.costs import Lengths, lengths_of, multiply_adds
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.generation import USUAL_ANSWER_LENGTH, Written, usual_target_length
from ..model.lazy import lazy
from ..model.model import Model
from ..model.sentences import sentence_starts
from ..model.sites import StackName, place_of
from ..model.trace import Trace
from ..model.words import split_words
from ..syntax.parser import Parse, encode_sentence, parse, require_parser
from .bench import Bench, Job, Key, Progress
from .controls import Prompt
from .view import View

T = TypeVar("T")
_TOKENS_IN_A_STEP = 16  # writing one token reads every weight, which takes as long as running this many
_COST_OF_A_WEIGHT = 300  # merging or renormalising one takes as long as this many multiply-adds


@dataclass(frozen=True, eq=False)
class Run:
    model: Model
    bench: Bench
    text: str
    experiment: Experiment = field(default_factory=Experiment)
    pair: str | None = None
    target: str | Encoding | None = None  # None: an encoder-decoder writes its own
    length: int | None = None  # the most that it writes
    written: tuple[int, ...] = ()  # the ids of the end of `text`, where a decoder wrote that
    words: tuple[str, ...] | None = None  # where `text` was given as a parser's words
    starts: tuple[int, ...] | None = None  # the words that start a sentence, where the visitor has said
    system: str | None = None  # with any string, `text` is a user's message, and `written` fixes the answer
    going_on: tuple[int, tuple[int, ...]] | None = None  # after so many tokens of the last stack come these instead
    measure: Measure | None = None  # given from Python, in place of the view's choice
    remark: str = ""  # why this experiment isn't quite the visitor's

    @staticmethod
    def of_view(view: View, model: Model, bench: Bench) -> Run:
        pair, target = (
            view.pair.strip() if model.config.takes_pair else "",
            view.target.strip() if model.config.writes_target else "",
        )
        run = Run(model, bench, view.text, view.intervention, pair or None, target or None, view.length, view.written)
        return replace(run, starts=view.starts, system=view.system if view.chat and model.inputs.can_chat else None)

    @lazy
    def prompt(self) -> Encoding:
        """What the model is given."""
        model = self.model
        if self.words:
            return encode_sentence(model, self.words)
        if not self.text.strip():
            raise Prompt("Type a sentence above and press Enter, or pick an example.")
        if self.system is None:
            given = self.text, self.pair, self.written
            return self.bench.remember((model.name, "source", *given), lambda: model.inputs.encode(*given))
        said = [(role, text) for role, text in (("system", self.system), ("user", self.text)) if text.strip()]
        messages = [{"role": role, "content": text} for role, text in said]
        return self.bench.remember((model.name, "chat", *said), lambda: model.inputs.encode_chat(messages))

    @property
    def source(self) -> Encoding:
        """What the first stack reads."""
        return self.prompt if self.model.config.decoder else self.encodings["blocks"]

    @lazy
    def encodings(self) -> dict[StackName, Encoding]:
        encodings, model = self._as_asked(), self.model
        if self.going_on:
            last: StackName = "decoder" if model.config.decoder else "blocks"
            encodings[last] = model.inputs.going_on(encodings[last], *self.going_on)
        return encodings

    def _as_asked(self) -> dict[StackName, Encoding]:
        model, prompt = self.model, self.prompt
        if self.system is not None:
            return {"blocks": model.inputs.going_on(prompt, len(prompt), self.written or self.write().ids)}
        if self.words or not model.config.decoder:
            return {"blocks": prompt}
        if model.config.reads_text_twice:
            return {"blocks": prompt, "decoder": model.inputs.shifted(prompt)}
        if self.target is None:
            return {"blocks": prompt, "decoder": model.inputs.encode_written_target(self.write())}
        target = model.inputs.encode_target(self.target) if isinstance(self.target, str) else self.target
        return {"blocks": prompt, "decoder": target}

    @property
    def writes_answer(self) -> bool:
        """Whether the model is left to write before it is traced."""
        return (self.model.config.writes_target and self.target is None) or (
            self.system is not None and not self.written
        )

    @property
    def has_answer(self) -> bool:
        start = self.output_encoding.answer_start
        return start is not None and start < len(self.output_encoding)

    def with_fixed_answer(self) -> Run:
        """So that another experiment or text reads these very tokens, and doesn't write its own."""
        if not self.writes_answer or self.words:
            return self
        if self.system is None:
            return replace(self, target=self._as_asked()["decoder"])
        return replace(self, written=self.write().ids)

    @property
    def output_encoding(self) -> Encoding:
        return self.encodings.get("decoder", self.source)

    @property
    def asked_positions(self) -> list[int]:
        return predicted_positions(self.model, self.output_encoding)

    @property
    def parts_off(self) -> set[str]:
        return self.experiment.parts_off(self.model.config)

    @property
    def cost(self) -> float:
        return multiply_adds(self.model.config, lengths_of(self.encodings))

    def nbytes(self, keep: Iterable[str], rows: int = 1) -> int:
        return self.model.room.run_bytes(lengths_of(self.encodings), keep, rows)

    @property
    def stream_hooks(self) -> list[str]:
        return [name for name in self.model.tracer.basic_hooks if not name.endswith("hook_pattern")]

    @lazy
    def _pass(self) -> Key:
        """Only ids decide the numbers, so texts that differ in spacing or case share a pass."""
        read = tuple(tuple((piece.id, piece.segment) for piece in each.pieces) for each in self.encodings.values())
        return self.model.name, read, self.experiment

    @lazy
    def trace(self) -> Trace:
        """It has the attention and the stream. `having` gives more."""
        model, encodings, experiment = self.model, self.encodings, self.experiment

        def work(progress: Progress) -> Trace:
            return model.tracer.trace(encodings, experiment, keep=model.tracer.basic_hooks, progress=progress)

        trace = self.bench.do(
            Job(self._pass, "Running the model…", work, self.cost, self.nbytes(model.tracer.basic_hooks))
        )
        if experiment and overflowed(trace):
            raise InputError(
                "Under this experiment the numbers grow past what floating point can hold, so there is nothing to draw."
            )
        return replace(trace, encodings=encodings)

    def having(self, names: Iterable[str]) -> Trace:
        """The trace with those of these activations that the model has."""
        trace, model = self.trace, self.model
        missing = tuple(name for name in names if name not in trace and name in model.hook_names)
        if not missing:
            return trace
        layers = [layer for _, layer in map(place_of, missing)]
        cost = self.cost * (max(layers) - min(layers) + 1) / model.config.n_layers
        job = Job(
            (*self._pass, missing),
            "Running the model…",
            lambda _: model.tracer.record_more(trace, missing),
            cost,
            self.nbytes(missing),
        )
        return trace.with_activations(self.bench.do(job))

    def write(self, most_tokens: int | None = None) -> Written:
        model, prompt, experiment = self.model, self.prompt, self.experiment
        usual = usual_target_length(prompt) if self.system is None else USUAL_ANSWER_LENGTH
        most, so_far = min(most_tokens or self.length or usual, model.token_limit), list[int]()

        def work(progress: Progress) -> Written:
            def on_token(ids: Sequence[int]) -> None:
                so_far[:] = ids
                progress(len(ids) / most)

            return model.writer.write(prompt, most, experiment, on_token)

        stack: StackName = "decoder" if model.config.decoder else "blocks"
        end: Lengths = {"blocks": len(prompt), stack: most if model.config.decoder else len(prompt) + most}
        step = end[stack] if experiment.looks_ahead(stack) else _TOKENS_IN_A_STEP
        cost = multiply_adds(model.config, {"blocks": len(prompt)}) + most * multiply_adds(model.config, {stack: step})
        nbytes = model.room.run_bytes(end, (name for name in model.hook_names if name.endswith(("hook_k", "hook_v"))))
        key = model.name, "written", tuple(prompt.ids), experiment, most
        job = Job(key, "Writing…", work, cost, nbytes, so_far=lambda: model.target_tokenizer.spell(so_far[:]))
        return self.bench.do(job)

    def key(self, *more: Hashable) -> Key:
        return self.model.name, tuple(self.encodings.values()), self.experiment, *more

    def derive(self, name: Hashable, compute: Callable[[], T]) -> T:
        return self.bench.remember(self.key(name), compute)

    def once(self, name: Hashable, compute: Callable[[], T]) -> T:
        """For what several panels of one page need, and no later page will."""
        if name not in self._found:
            self._found[name] = compute()
        return self._found[name]

    @lazy
    def _found(self) -> dict[Hashable, Any]:
        return {}

    def maps(self, view: View) -> AttentionMaps:
        """Attention in the view's site, reading and unit, with or without special tokens."""
        return self.once(("maps", view.site, view.reading, view.unit, view.special), lambda: self._maps(view))

    def _maps(self, view: View) -> AttentionMaps:
        trace, model = self.trace, self.model
        missing = [name for name in hooks_read(model.config, view.reading, view.site) if name not in trace]

        def compute(_progress: object = None) -> AttentionMaps:
            hidden, renormalised = view.special != "shown", view.special == "renormalised"
            return attention_maps(
                trace.with_activations(model.tracer.record_more(trace, missing)) if missing else trace,
                site=view.site,
                reading=view.reading,
                unit=view.unit,
                hide_special=hidden,
                renormalised=renormalised,
            )

        options = view.reading, view.unit, view.special
        if options == ("weights", "piece", "shown"):
            return compute()  # the trace's own tensor, which is kept already
        weights = trace.pattern(view.site)
        cost = _COST_OF_A_WEIGHT * weights.numel() + (self.cost if missing else 0)
        nbytes = 3 * weights.nbytes + (self.nbytes(missing) if missing else 0)  # each option makes a copy
        return self.bench.do(
            Job(self.key("maps", view.site, *options), "Reading the attention…", compute, cost, nbytes)
        )

    def parse(self, probe: int | None = None) -> Parse:
        parser = require_parser(self.model)
        return self.derive(("parse", probe), lambda: parser.parse(self.trace, probe))

    def under(self, experiment: Experiment) -> Run:
        return replace(self, experiment=experiment)

    def unblocked(self, remark: str) -> Run:
        """For another text than the one whose tokens the blocked links count."""
        if not self.experiment.blocked:
            return self
        return replace(self, experiment=replace(self.experiment, blocked=()) or Experiment(), remark=remark)

    def of_words(self, words: Sequence[str]) -> Run:
        return Run(self.model, self.bench, " ".join(words), self.experiment, words=tuple(words), remark=self.remark)

    @lazy
    def _split(self) -> tuple[list[str], list[int]]:
        """The treebank words of the text and of its pair, and which of them seem to start a sentence."""
        self.prompt  # noqa: B018  # refuses a huge text before it is split
        return self.bench.remember((self.model.name, "split", self.text, self.pair), self._find_split)

    def _find_split(self) -> tuple[list[str], list[int]]:
        words: list[str] = []
        starts: list[int] = []
        for text in filter(None, (self.text, self.pair)):
            spans = split_words(text, self.model.tokenizer.special_tokens)
            starts += [len(words) + at for at in sentence_starts(text, spans)]
            words += [text[start:end] for start, end in spans]
        return words, starts

    @lazy
    def sentences(self) -> list[list[str]]:
        words, starts = self._split
        if self.starts is not None:
            starts = sorted({0, *(at for at in self.starts if at < len(words))})
        return [words[start:end] for start, end in pairwise([*starts, len(words)])]

    def sentence(self, index: int | None) -> Run:
        """One sentence on its own, split into treebank words, as a parser must read it."""
        alone = self.of_words(self.sentences[index or 0])
        if not self.experiment.blocked:
            return alone
        links = self._links_within(alone.source, sum(map(len, self.sentences[: index or 0])))
        dropped = len(links) < len(self.experiment.blocked)
        remark = "A tree is made from its sentence alone, so blocked links that reach outside it don't apply."
        experiment = replace(self.experiment, blocked=links) or Experiment()
        return replace(alone, experiment=experiment, remark=remark if dropped else "")

    def _links_within(self, sentence: Encoding, words_before: int) -> list[tuple[int, int]]:
        """Blocked links count tokens of the whole text. These are the ones inside a sentence, renumbered."""
        links, whole = [(q, k) for q, k, site in self.experiment.blocked if site == "self"], self.source.ids
        if sentence.ids == whole:
            return links
        inner, lead = [piece.id for piece in sentence.pieces if piece.span], sentence.words[0].start
        starts = (at for at in range(lead + words_before, len(whole)) if whole[at : at + len(inner)] == inner)
        start = next(starts, len(whole))
        moved = [(q - start, k - start) for q, k in links]
        return [(q + lead, k + lead) for q, k in moved if 0 <= q < len(inner) and 0 <= k < len(inner)]

    @property
    def described_experiment(self) -> str:
        return str(self.experiment)


class FinishedRun(Run):
    """A trace that someone made from Python. It is read as it is, and as one sentence."""

    def __init__(self, trace: Trace, measure: Measure | None = None) -> None:
        source = trace.encodings["blocks"]
        second = " ".join(word.label for word in source.words if source.pieces[word.start].part)
        first = " ".join(word.label for word in source.words if not source.pieces[word.start].part)
        super().__init__(trace.model, Bench(), first, trace.experiment, second or None, measure=measure)
        vars(self).update(trace=trace, prompt=source, encodings=dict(trace.encodings))

    def sentence(self, index: int | None) -> Run:
        return self

    def parse(self, probe: int | None = None) -> Parse:
        return parse(self.trace)

    @property
    def writes_answer(self) -> bool:
        return False

    @property
    def described_experiment(self) -> str:
        if not self.trace.hooks:
            return str(self.experiment)
        return f"{self.experiment}; custom hooks" if self.experiment else "custom hooks"
