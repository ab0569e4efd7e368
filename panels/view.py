"""A visitor's settings as one frozen value: the input, the experiment, the selection, and each page's own."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

from ..analysis.readings import READINGS
from ..analysis.ticks import UNITS
from ..language import ENGLISH, languages
from ..model.catalogue import BUNDLED, canonical
from ..model.experiment import PARTS, Experiment, Layer, Link, Neuron
from ..model.sampling import Sampling
from ..model.sites import SITES, Head, StackName
from ..syntax.tree import Bracket
from ..toys.recipe import of_one_run
from ..viz.payload import MAX_OVERLAY
from . import limits
from .chosen import SAMPLING, SEED, TEMPERATURE, TOP_K, TOP_P, WAYS, Way
from .codecs import (
    BRACKET,
    FLAG,
    HEAD,
    INDEX,
    LAYER,
    LINK,
    NEURON,
    SWITCHES,
    TEXT,
    TURNS,
    Codec,
    list_of,
    one_of,
    whole_number,
)
from .setting import Changes, Setting, Shared

T = TypeVar("T")
FIRST_SENTENCE = "The little girl who found the ball opened the garden door."  # English
_MODEL_NAME = Codec(lambda text: canonical(text.strip()) or BUNDLED)
_TOKEN_IDS = list_of(whole_number(most=9_999_999), repeats=True)


class MapOptions(NamedTuple):
    """Which attention is shown, and how."""

    site: str = "self"
    reading: str = "weights"
    unit: str = "piece"
    special: str = "shown"


class View:
    """Settings are fitted in the order in which they are declared, so a limit may rely on those above it."""

    language = Shared("language", ENGLISH, one_of(*languages()))

    # The input
    model = Shared("model", BUNDLED, _MODEL_NAME, is_subject=True)
    text = Shared("text", FIRST_SENTENCE, TEXT, is_subject=True)
    second_text = Shared("pair", "", TEXT, is_subject=True)  # read with the first, as one input
    target = Shared("target", "", TEXT, is_subject=True)
    chat = Shared("chat", False, FLAG, limit=limits.chat, is_subject=True)  # then `text` is the user's message
    system = Shared("system", "", TEXT, is_subject=True)
    turns = Shared[tuple[str, ...]](  # the messages before `text`: the user's and the model's, by turns
        "turns", (), TURNS, resets_with=(chat,), limit=limits.turns, is_subject=True
    )
    template = Shared[tuple[tuple[str, bool], ...]](
        "template", (), SWITCHES, resets_with=(model,), limit=limits.template, is_subject=True
    )
    text_b = Shared("other", "", TEXT, is_subject=True)  # read on its own, to compare with
    prompt = Shared[str | None]("prompt", None, TEXT, resets_with=(model,), is_subject=True)  # an embedding model's
    _INPUT = (model, text, second_text, target, chat, system, turns, template, prompt)
    written = Shared[tuple[int, ...]]("written", (), _TOKEN_IDS, resets_with=_INPUT, limit=limits.written)
    length = Shared[int | None]("length", None, whole_number(least=1), resets_with=_INPUT)  # the most that is written
    cuts = Shared("cuts", "", TEXT, resets_with=(text, second_text), is_subject=True)  # Chinese, spaced into words
    starts = Shared[tuple[int, ...] | None](
        "starts", None, list_of(INDEX, 100_000), resets_with=(text, second_text, cuts)
    )

    # How the next token is chosen
    sample = Shared("sample", False, FLAG)
    temperature = Shared("temperature", 1.0, TEMPERATURE)
    top_k = Shared("top_k", 0, TOP_K)
    top_p = Shared("top_p", 1.0, TOP_P)
    seed = Shared("sample_seed", 0, SEED)
    answer_sampling = Shared[Sampling | None](  # the answer's own, while Predictions tries other settings
        "answer_sampling", None, SAMPLING, resets_with=(*_INPUT, sample, temperature, top_k, top_p, seed)
    )
    begun = Shared[tuple[int, ...]]("begun", (), _TOKEN_IDS, resets_with=_INPUT, limit=limits.begun)  # of an answer
    chosen = Shared[tuple[Way, ...]]("chosen", (), WAYS, resets_with=_INPUT)  # for each of `written` or `begun`
    redrawn = Shared("redrawn", 0, INDEX, resets_with=_INPUT, in_links=False)  # tokens that wait to be drawn anew
    undo = Shared[tuple[tuple[tuple[Setting[Any], Any], ...], ...]](
        "undo", (), TEXT, resets_with=_INPUT, in_links=False
    )

    # The experiment
    heads_off = Shared[tuple[Head, ...]](
        "ablate", (), list_of(HEAD), resets_with=(model,), limit=limits.parts, needs="heads_off"
    )
    attention_off = Shared[tuple[Layer, ...]](
        "ablate_attention", (), list_of(LAYER), resets_with=(model,), limit=limits.parts, needs="insides"
    )
    feed_forward_off = Shared[tuple[Layer, ...]](
        "ablate_mlp", (), list_of(LAYER), resets_with=(model,), limit=limits.parts, needs="insides"
    )
    neurons_off = Shared[tuple[Neuron, ...]](
        "ablate_neurons", (), list_of(NEURON), resets_with=(model,), limit=limits.parts, needs="insides"
    )
    replacement = Shared[Any]("by", "zero", one_of("zero", "mean"), needs="heads_off")
    blocked = Shared[tuple[Link, ...]](
        "block", (), list_of(LINK, 50), resets_with=_INPUT, limit=limits.links, needs="insides"
    )
    parts_off = Shared[tuple[str, ...]]("off", (), list_of(one_of(*PARTS)), needs="insides")

    # The selection: a head and two tokens, and how their attention is read
    site = Shared("site", "self", one_of(*SITES), resets_with=(model,), limit=limits.site)
    layer = Shared("layer", 2, INDEX, resets_with=(model, site), limit=limits.layer, fallback=0)
    head = Shared("head", 1, INDEX, resets_with=(model, site), limit=limits.head, fallback=0)
    mean = Shared("mean", False, FLAG, resets_with=(model,))
    overlay = Shared[tuple[Head, ...]](
        "overlay", (), list_of(HEAD, MAX_OVERLAY), resets_with=(model, site), limit=limits.overlay
    )
    query = Shared[int | None]("token", None, INDEX, resets_with=(*_INPUT, site), limit=limits.query)
    key = Shared[int | None]("key", None, INDEX, resets_with=(*_INPUT, site), limit=limits.key)
    reading = Shared("reading", "weights", one_of(*READINGS), limit=limits.reading)
    unit = Shared("unit", "piece", one_of(*UNITS))
    special = Shared("special", "shown", one_of("shown", "renormalised", "hidden"))

    # The selection: the output that is watched
    sentence = Shared[int | None]("sentence", None, INDEX, resets_with=(*_INPUT, cuts, starts), limit=limits.sentence)
    phrase = Shared[Bracket | None](
        "phrase", None, BRACKET, resets_with=(*_INPUT, cuts, starts, sentence), limit=limits.phrase
    )
    position = Shared[int | None]("position", None, INDEX, resets_with=_INPUT, limit=limits.position)
    watch = Shared("watch", "", TEXT, resets_with=(*_INPUT, position), limit=limits.watched)
    versus = Shared("versus", "", TEXT, resets_with=(*_INPUT, position), limit=limits.rival)
    whole = Shared[bool | None]("whole", None, FLAG, resets_with=_INPUT)  # all of an answer, and not one token

    def __init__(self, values: Changes | None = None) -> None:
        self._values = dict(values or {})
        self._identity = frozenset(item for item in self._values.items() if item[1] != item[0].default)

    def __getitem__(self, setting: Setting[T]) -> T:
        return self._values.get(setting, setting.default)

    def __contains__(self, setting: Setting[Any]) -> bool:
        """Whether it has been set, if only to its default."""
        return setting in self._values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __repr__(self) -> str:
        return f"View({ {setting.name: value for setting, value in self._identity} })"

    def values_of(self, *settings: Setting[Any]) -> Changes:
        return {setting: self[setting] for setting in settings}

    def replace(self, changes: Changes) -> View:
        return View({**self._values, **changes})

    def change(self, changes: Changes) -> View:
        """Give this view with new values, and without those that pointed into what was replaced."""
        changed = {setting for setting, value in changes.items() if value != self[setting]}
        if of_one_run(self.model, changes.get(View.model, "")):  # another snapshot has the same heads and tokens
            changed.discard(View.model)
        kept = {setting: value for setting, value in self._values.items() if changed.isdisjoint(setting.resets_with)}
        return View({**kept, **changes})

    @property
    def subject(self) -> object:
        """What is being studied, however it is looked at."""
        return self.experiment, {item for item in self._identity if item[0].is_subject}

    @property
    def experiment(self) -> Experiment:
        parts = self.heads_off, self.attention_off, self.feed_forward_off
        return Experiment(*parts, self.replacement, self.blocked, self.parts_off, self.neurons_off) or Experiment()

    @property
    def sampling(self) -> Sampling:
        """What a draw goes by. The model's own writing does so only with `sample`."""
        return Sampling(self.temperature, self.top_k, self.top_p, self.seed)

    @property
    def chosen_head(self) -> Head:
        return Head(self.layer, self.head, self.site)

    @property
    def single_head(self) -> int | None:
        """The chosen head's number, or None where the layer's heads are averaged."""
        return None if self.mean or self.reading == "rollout" else self.head

    @property
    def stack(self) -> StackName:
        return SITES[self.site].stack

    @property
    def map_options(self) -> MapOptions:
        return MapOptions(self.site, self.reading, self.unit, self.special)


EXPERIMENT: tuple[Setting[Any], ...] = (
    View.heads_off,
    View.attention_off,
    View.feed_forward_off,
    View.neurons_off,
    View.replacement,
    View.blocked,
    View.parts_off,
)


def choosing(head: Head) -> dict[Setting[Any], Any]:
    """The changes that choose a head on every page."""
    return {View.site: head.site, View.layer: head.layer, View.head: head.head, View.mean: False}
