"""A model on one text under one experiment. It is a light value: all that it computes is a request."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import NamedTuple

from ..analysis.maps import AttentionMaps
from ..analysis.measures import Measure
from ..analysis.predictions import predicted_positions
from ..analysis.readings import hooks_read
from ..analysis.residual import overflowed
from ..analysis.ticks import Tick, axes, bands
from ..language import message_of, msg, sentences
from ..model.costs import MOST_SHORT_TOKENS, lengths_of, long_sites, multiply_adds
from ..model.encoding import Encoding
from ..model.errors import InputError, TooLongError
from ..model.experiment import Experiment
from ..model.generation import USUAL_ANSWER_LENGTH, Written, usual_target_length
from ..model.lazy import lazy
from ..model.model import Model
from ..model.passages import PASSAGE_UNITS
from ..model.sampling import GREEDY, Sampling
from ..model.sites import StackName, site_names
from ..model.trace import Trace
from ..scheduling.request import remembered, remembered_for_page
from ..syntax.parse import Parse
from ..syntax.parser import encode_sentence, require_parser
from .chosen import Way
from .controls import Prompt
from .embedding import prefix_as_read, text_as_read
from .files import check_characters
from .passes import Activations, Excerpt, ForwardPass, Maps, Writing, weight_count
from .splitting import links_within, split_sentences
from .view import MapOptions, View

_PLAIN_WEIGHTS = MapOptions()
_MOST_SUMMARY_ROWS = 128


class TextTooLongError(TooLongError):
    """A text that the model can't read all at once."""

    def __init__(self, message: str, run: Run) -> None:
        super().__init__(message)
        self.run = run


class Axes(NamedTuple):
    queries: tuple[Tick, ...]
    keys: tuple[Tick, ...]
    hidden: tuple[Tick, ...]  # the special keys, where they are left out


@dataclass(frozen=True)
class Run:
    model: Model
    text: str
    experiment: Experiment = field(default_factory=Experiment)
    second_text: str | None = None
    target: str | Encoding | None = None  # None: an encoder-decoder writes its own
    length: int | None = None  # the most that it writes
    written: tuple[int, ...] = ()  # the ids of the end of `text`, where a decoder wrote that
    words: tuple[str, ...] | None = None  # where `text` was given as a parser's words
    prefix: str = ""  # the start of `text` that is an embedding model's prompt
    cuts: str = ""  # the visitor's own cutting of Chinese into words
    starts: tuple[int, ...] | None = None  # the words that start a sentence, where the visitor has said
    system: str | None = None  # with any string, `text` is a user's message, and `written` fixes the answer
    turns: tuple[str, ...] = ()  # a chat's earlier messages
    template: tuple[tuple[str, bool], ...] = ()  # its template's switches
    sampling: Sampling = GREEDY  # how it writes a target or an answer
    begun: tuple[int, ...] = ()  # the ids with which that must start
    chosen: tuple[Way, ...] = ()  # how those, or a continuation's, were chosen
    going_on: tuple[int, tuple[int, ...]] | None = None  # after so many tokens of the last stack come these instead
    measure: Measure | None = None  # given from Python, in place of the view's choice
    in_full: bool = False  # a file or a figure from Python has every token, however many there are
    remark: str = ""  # why this experiment isn't quite the visitor's

    @staticmethod
    def of_view(view: View, model: Model) -> Run:
        is_chat = view.chat and model.inputs.can_chat
        run = Run(
            model,
            text_as_read(view, model),
            view.experiment,
            second_text=view.second_text.strip() or None if model.config.takes_pair else None,
            target=view.target.strip() or None if model.config.writes_target else None,
            length=view.length,
            written=view.written,
            prefix=prefix_as_read(view, model),
            cuts=view.cuts,
            starts=view.starts,
            system=view.system if is_chat else None,
            turns=view.turns if is_chat else (),
            template=view.template if is_chat else (),
            chosen=view.chosen,
        )
        if not run.writes_answer:
            return run
        sampling = view.answer_sampling or view.sampling
        return replace(run, sampling=sampling if view.sample and not sampling.is_greedy else GREEDY, begun=view.begun)

    @property
    def messages(self) -> tuple[tuple[str, str], ...]:
        """A chat's messages up to the answer, each with its role."""
        if self.system is None:
            return ()
        system = [("system", self.system)] if self.system.strip() else []
        return (*system, *zip(cycle(("user", "assistant")), (*self.turns, self.text), strict=False))

    @lazy
    def prompt(self) -> Encoding:
        """What the model is given."""
        if self.words:
            return encode_sentence(self.model, self.words)
        self._require_text()
        written = self.written if self.system is None else ()
        encoded = _encoded(self.model, self.cuts, self.messages, self.template, self.text, self.second_text, written)
        if isinstance(encoded, str):
            raise TextTooLongError(encoded, self)
        return encoded

    def _require_text(self) -> None:
        if not self.text.strip():
            raise Prompt(msg("Type a sentence above and press Enter, or pick an example."))

    @property
    def source(self) -> Encoding:
        """What the first stack reads."""
        return self.prompt if self.model.config.decoder else self.encodings["blocks"]

    @lazy
    def encodings(self) -> dict[StackName, Encoding]:
        encodings = self._as_asked()
        if self.going_on:
            last: StackName = "decoder" if self.model.config.decoder else "blocks"
            encodings[last] = self.model.inputs.going_on(encodings[last], *self.going_on)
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
    def output_encoding(self) -> Encoding:
        return self.encodings.get("decoder", self.source)

    @property
    def writes_answer(self) -> bool:
        """Whether the model is left to write before it is traced."""
        return (self.model.config.writes_target and self.target is None) or (
            self.system is not None and not self.written
        )

    @property
    def answer_ids(self) -> list[int]:
        """The tokens of a target, of a chat's answer or of a continuation."""
        encoding = self.output_encoding
        return [] if encoding.answer_start is None else encoding.ids[encoding.answer_start :]

    @property
    def ways(self) -> tuple[Way, ...]:
        """How each token of a continuation, or of an answer that the model wrote, was chosen."""
        if self.going_on or self.words or isinstance(self.target, str):
            return ()
        if self.system is None and not self.model.config.writes_target:
            return (*self.chosen, *[GREEDY] * len(self.written))[: len(self.written)]
        begun = (*self.chosen, *[None] * len(self.begun))[: len(self.begun)]
        return (*begun, *[self.sampling] * len(self.answer_ids))[: len(self.answer_ids)]

    def with_fixed_answer(self) -> Run:
        """Hold the answer, so that another experiment or text reads these very tokens and doesn't write its own."""
        if not self.writes_answer or self.words:
            return self
        if self.system is None:
            return replace(self, target=self._as_asked()["decoder"])
        return replace(self, written=self.write().ids)

    def write(self, most_tokens: int | None = None) -> Written:
        usual = usual_target_length(self.prompt) if self.system is None else USUAL_ANSWER_LENGTH
        most = min(most_tokens or self.length or usual, self.model.token_limit)
        return Writing(self.model, self.prompt, self.experiment, most, self.sampling, self.begun).result()

    def own_answer(self) -> Written:
        """What the model writes under this experiment, whatever answer this run reads."""
        if self.system is not None or not self.written:
            return self.write()
        typed = self.text.removesuffix(self.model.tokenizer.spell(self.written))
        first, *others = set(self.ways) or {GREEDY}
        sampling = GREEDY if others or first is None else first
        return replace(self, text=typed, written=(), sampling=sampling).write(len(self.written))

    @property
    def asked_positions(self) -> list[int]:
        return predicted_positions(self.model, self.output_encoding)

    @property
    def parts_off(self) -> set[str]:
        return self.experiment.parts_off(self.model.config)

    @property
    def cost(self) -> float:
        return multiply_adds(self.model.config, lengths_of(self.encodings))

    def bytes_for_gradients(self, rows: int = 1) -> int:
        return self.model.room.gradient_bytes(lengths_of(self.encodings), self.model.hook_names, rows)

    def bytes_to_keep(self, names: Iterable[str], rows: int = 1) -> int:
        return self.model.room.run_bytes(lengths_of(self.encodings), names, rows)

    @property
    def stream_hooks(self) -> list[str]:
        return [name for name in self.model.tracer.basic_hooks if not name.endswith("hook_pattern")]

    @property
    def trace(self) -> Trace:
        """The attention and the stream. `trace_with` gives more."""
        return _trace(self)

    def trace_with(self, names: Iterable[str]) -> Trace:
        """The trace with those of these activations that the model has."""
        trace = self.trace
        missing = tuple(name for name in names if name not in trace and name in self.model.hook_names)
        return trace.with_activations(Activations(self, missing).result()) if missing else trace

    @property
    def is_long(self) -> bool:
        """Whether its attention is too much to hold, and so is read in excerpts."""
        return not self.in_full and bool(long_sites(self.model.config, lengths_of(self.encodings)))

    def can_draw(self, tokens: int) -> bool:
        """Tell whether a figure can give each of so many tokens a place of its own."""
        return self.in_full or tokens <= MOST_SHORT_TOKENS

    @property
    def weight_count(self) -> int:
        return sum(weight_count(self, site) for site in site_names(self.model.config))

    def maps(self, options: MapOptions = _PLAIN_WEIGHTS) -> AttentionMaps:
        """Give every head's attention. Of a long text that is a summary, by sentences or paragraphs."""
        if self.is_long:
            return self.summary(options).result()
        self.trace  # noqa: B018  # the pass is a job of its own, with its own memory
        return Maps(self, options).result()

    def axes(self, options: MapOptions) -> Axes:
        """Give the rows and columns that these options show, without reading any attention."""
        return _axes(self, options.site, options.unit, options.special != "shown")

    def excerpt(
        self,
        options: MapOptions,
        queries: Sequence[Tick],
        keys: Sequence[Tick],
        layer: int | None = None,
        head: int | None = None,
    ) -> Excerpt:
        """Ask for some rows and columns: of every head, or of one layer or head, which is then at index 0."""
        self.trace_with(hooks_read(self.model.config, options.reading, options.site))
        return Excerpt(self, options, tuple(queries), tuple(keys), layer, head)

    def summary(self, options: MapOptions) -> Excerpt:
        options = options if options.unit in PASSAGE_UNITS else options._replace(unit="sentence")
        queries, keys, _ = self.axes(options)
        return self.excerpt(options, bands(queries, _MOST_SUMMARY_ROWS), bands(keys, _MOST_SUMMARY_ROWS))

    def parse(self, probe: int | None = None) -> Parse:
        return _parse(self, probe)

    def under(self, experiment: Experiment) -> Run:
        return replace(self, experiment=experiment)

    @property
    def unchanged(self) -> Run:
        return replace(self, experiment=Experiment(), remark="")

    def unblocked(self, remark: str) -> Run:
        """Leave out the blocked links, for another text than the one whose tokens they count."""
        if not self.experiment.blocked:
            return self
        return replace(self, experiment=replace(self.experiment, blocked=()) or Experiment(), remark=remark)

    def of_words(self, words: Sequence[str]) -> Run:
        return Run(self.model, " ".join(words), self.experiment, words=tuple(words), remark=self.remark)

    @lazy
    def sentences(self) -> list[list[str]]:
        """The words of each sentence. The model needn't be able to read them all at once."""
        self._require_text()
        check_characters(len(self.text) + len(self.second_text or ""))
        return split_sentences(
            self.model, self.cuts, self.starts, self.text.removeprefix(self.prefix), self.second_text
        )

    def sentence(self, index: int | None) -> Run:
        """One sentence on its own, split into treebank words, as a parser must read it."""
        return _sentence(self, index or 0)

    @property
    def described_experiment(self) -> str:
        return self.experiment.message


@remembered
def _encoded(
    model: Model,
    cuts: str,
    messages: tuple[tuple[str, str], ...],
    template: tuple[tuple[str, bool], ...],
    text: str,
    second_text: str | None,
    written: tuple[int, ...],
) -> Encoding | str:
    """Give the encoding, or why it is too long. Finding that out takes a while, so it is remembered too."""
    inputs = model.inputs.cutting_as(cuts)
    try:
        if not messages:
            return inputs.encode(text, second_text, written)
        return inputs.encode_chat([{"role": role, "content": words} for role, words in messages], dict(template))
    except TooLongError as error:
        return message_of(error)


@remembered_for_page
def _trace(run: Run) -> Trace:
    trace = ForwardPass(run.model, run.experiment, run.encodings).result()
    if run.experiment and overflowed(trace):
        raise InputError(
            msg(
                "Under this experiment the numbers grow past what floating point can hold, so there is nothing to draw."
            )
        )
    return replace(trace, encodings=run.encodings)


@remembered
def _axes(run: Run, site: str, unit: str, hide_special: bool) -> Axes:
    queries, keys = axes(run.trace, site, unit)
    rows, columns = (tuple(tick for tick in each if not tick.special) for each in (queries, keys))
    if not (hide_special and rows and columns):
        return Axes(queries, keys, ())
    return Axes(rows, columns, tuple(tick for tick in keys if tick.special))


@remembered
def _parse(run: Run, probe: int | None) -> Parse:
    return require_parser(run.model).parse(run.trace, probe)


@remembered_for_page
def _sentence(run: Run, index: int) -> Run:
    alone = run.of_words(run.sentences[index])
    try:
        alone.prompt  # noqa: B018
    except TooLongError as error:
        if len(run.sentences) == 1:
            raise
        which = msg("Sentence {number} is too long for a tree.", number=index + 1)
        raise TooLongError(sentences(which, message_of(error))) from None
    if not run.experiment.blocked:
        return alone
    try:
        links = links_within(run.experiment, run.source.ids, alone.source, sum(map(len, run.sentences[:index])))
    except TooLongError:  # then the whole text's tokens have no numbers
        links = []
    remark = msg("A tree is made from its sentence alone, so blocked links that reach outside it don't apply.")
    experiment = replace(run.experiment, blocked=links) or Experiment()
    return replace(alone, experiment=experiment, remark=remark if len(links) < len(run.experiment.blocked) else "")
