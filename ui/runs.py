"""Cached runs of a model, and what is derived from them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..analysis.maps import AttentionMaps, attention_maps
from ..analysis.residual import overflowed
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.sites import StackName
from ..model.trace import Trace
from ..model.words import split_sentences, split_words
from ..syntax.parser import Parse, encode_sentence, require_parser
from . import cache, jobs

T = TypeVar("T")
_GENERATED_TOKENS = 40


@dataclass(frozen=True)
class Run:
    """A trace with the text that made it."""

    trace: Trace
    text: str
    pair: str | None = None
    target: str | None = None  # as typed; None where it was generated
    words: tuple[str, ...] | None = None  # where the text was given as words

    @property
    def model(self) -> Model:
        return self.trace.model

    @property
    def cost(self) -> float:
        return jobs.cost(self.model, max(map(len, self.trace.encodings.values())))

    def key(self, *more: Hashable) -> cache.Key:
        return self.model.name, tuple(self.trace.encodings.values()), self.trace.experiment, *more

    def derive(self, name: Hashable, compute: Callable[[], T]) -> T:
        return cache.remember(self.key(name), compute)

    def view(self, **options: Any) -> AttentionMaps:
        if (
            options.get("reading", "weights") == "weights"
            and options.get("unit") != "word"
            and not options.get("hide_special")
        ):
            return attention_maps(self.trace, **options)  # the trace's own tensor, which is cached already
        return self.derive(("view", *sorted(options.items())), lambda: attention_maps(self.trace, **options))

    def parse(self, probe: int | None = None) -> Parse:
        return self.derive(("parse", probe), lambda: require_parser(self.model).parse(self.trace, probe))

    def under(self, experiment: Experiment) -> "Run":
        if self.words:
            return run_words(self.model, self.words, experiment)
        return run_text(self.model, self.text, self.pair, self.target, experiment)

    def sentences(self) -> list[list[str]]:
        texts = filter(None, (self.text, self.pair))
        return [
            each
            for text in texts
            for each in split_sentences(text, split_words(text, self.model.tokenizer.special_tokens))
        ]

    def sentence(self, index: int) -> "Run":
        """One sentence on its own, split into treebank words, as a parser must read it."""
        sentences = self.sentences()
        experiment = self.trace.experiment
        same_tokens = self.model.tokenizer.encode_words(sentences[index]).ids == self.trace.token_ids
        return run_words(
            self.model, sentences[index], experiment if same_tokens else self._moved_links(sentences, index)
        )

    def _moved_links(self, sentences: Sequence[Sequence[str]], index: int) -> Experiment:
        """Blocked links count tokens of the whole text. Keep those that lie in this sentence, renumbered."""
        experiment, whole = self.trace.experiment, self.trace.token_ids
        inner = [piece.id for piece in self.model.tokenizer.encode_words(sentences[index]).pieces if piece.span]
        lead = self.trace.encodings["blocks"].words[0].start
        earliest = lead + sum(map(len, sentences[:index]))
        start = next((at for at in range(earliest, len(whole)) if whole[at : at + len(inner)] == inner), None)
        inside = range(0) if start is None else range(start, start + len(inner))
        links = [
            link for link in experiment.blocked if link.site == "self" and link.query in inside and link.key in inside
        ]
        return replace(experiment, blocked=[(q - inside.start + lead, k - inside.start + lead) for q, k, _ in links])


def generated(model: Model, text: str, experiment: Experiment, tokens: int = _GENERATED_TOKENS) -> str:
    def work(progress: jobs.Progress) -> str:
        return model.generate(text, tokens, experiment=experiment, progress=progress)

    size = tokens * jobs.cost(model, len(model.encode(text)) + tokens)
    return jobs.run((model.name, "generated", text, experiment, tokens), "Generating…", work, size)


def run_text(model: Model, text: str, pair: str | None, target: str | None, experiment: Experiment) -> Run:
    encodings: dict[StackName, Encoding] = {"blocks": model.encode(text, pair)}
    if model.config.decoder:
        encodings["decoder"] = model.encode_target(generated(model, text, experiment) if target is None else target)
    return Run(_trace(model, encodings, experiment), text, pair, target)


def run_words(model: Model, words: Sequence[str], experiment: Experiment) -> Run:
    return Run(
        _trace(model, {"blocks": encode_sentence(model, words)}, experiment), " ".join(words), words=tuple(words)
    )


def _trace(model: Model, encodings: Mapping[StackName, Encoding], experiment: Experiment) -> Trace:
    # Only ids decide the numbers, so texts that differ in spacing or case share a pass.
    read = tuple(tuple((piece.id, piece.segment) for piece in each.pieces) for each in encodings.values())
    tokens = max(map(len, encodings.values()))
    trace = jobs.run(
        (model.name, "trace", read, experiment),
        "Running the model…",
        lambda progress: model.trace(encodings, experiment, progress=progress),
        jobs.cost(model, tokens),
        jobs.trace_bytes(model, tokens),
    )
    if experiment and overflowed(trace):
        raise InputError(
            "Under this experiment the numbers grow past what floating point can hold, so there is nothing to draw."
        )
    return replace(trace, encodings=encodings)
