"""A visitor's settings, as one frozen value. The fields are the parameters of a link, which docs/links.md lists."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from ..analysis.by_hand import Edit, read_edit
from ..analysis.heads import HEAD_SCORES
from ..analysis.readings import READINGS
from ..analysis.sweeps import HEAD_PARTS
from ..atlas.word_classes import CLASSES
from ..model.catalogue import BUNDLED, canonical
from ..model.experiment import PARTS, Experiment, Layer, Link
from ..model.sites import SITES, Head, StackName
from ..syntax.tree import Bracket
from ..toys.recipe import HEAD_COUNTS, MOST_LAYERS, MOST_SEED, REMOVABLE, of_one_run
from ..toys.tasks import TASKS
from ..viz.payload import MAX_OVERLAY
from .spelling import (
    BRACKET,
    FLAG,
    HEAD,
    INDEX,
    LAYER,
    LINK,
    TEXT,
    Spelling,
    list_of,
    number_up_to,
    one_of,
    whole_number,
)

T = TypeVar("T")
FIRST_SENTENCE = "The little girl who found the ball opened the garden door."
MOST_DIMENSIONS = 6
RUNNERS_UP = 5


def _setting(default: T, spelling: Spelling) -> T:
    return field(default=default, metadata={"spelling": spelling})


def _choice(*options: str) -> Any:
    return _setting(options[0], one_of(*options))


@dataclass(frozen=True)
class View:
    """None leaves the choice to the page, which makes it for the model and text in hand."""

    model: str = _setting(BUNDLED, Spelling(lambda text: canonical(text.strip()) or BUNDLED))
    text: str = _setting(FIRST_SENTENCE, TEXT)
    pair: str = _setting("", TEXT)
    target: str = _setting("", TEXT)
    written: tuple[int, ...] = _setting((), list_of(whole_number(most=9_999_999), repeats=True))  # the end of `text`
    length: int | None = _setting(None, whole_number(least=1))  # the most tokens of a target or a chat's answer
    chat: bool = _setting(False, FLAG)  # then `text` is the user's message
    system: str = _setting("", TEXT)

    # The selection
    site: str = _choice(*SITES)
    layer: int = _setting(2, INDEX)
    head: int = _setting(1, INDEX)
    head_chosen: bool = False  # until it is, the model opens on a head of its own
    mean: bool = _setting(False, FLAG)
    overlay: tuple[Head, ...] = _setting((), list_of(HEAD, MAX_OVERLAY))
    token: int | None = _setting(None, INDEX)
    key: int | None = _setting(None, INDEX)

    # Attention
    reading: str = _choice(*READINGS)
    unit: str = _choice("piece", "word")
    special: str = _choice("shown", "renormalised", "hidden")
    score: str = _choice("", *HEAD_SCORES, "link")
    grid: str = _choice("sort", "colour")

    # The experiment
    ablate: tuple[Head, ...] = _setting((), list_of(HEAD))
    ablate_attention: tuple[Layer, ...] = _setting((), list_of(LAYER))
    ablate_mlp: tuple[Layer, ...] = _setting((), list_of(LAYER))
    by: Any = _choice("zero", "mean")
    block: tuple[Link, ...] = _setting((), list_of(LINK, 50))
    off: tuple[str, ...] = _setting((), list_of(one_of(*PARTS)))

    # Positions, the residual stream, the block and predictions
    positions: str = _choice("model", "sandbox")
    dimensions: tuple[int, ...] | None = _setting(None, list_of(INDEX, MOST_DIMENSIONS))
    table: str = _choice("start", "whole")
    base: int = _setting(10000, whole_number(2, 1_000_000))
    width: int = _setting(64, whole_number(2, 512))
    residual: str = _choice("norms", "writes", "cosines")
    step: str = _setting("X", TEXT)
    position: int | None = _setting(None, INDEX)

    # Syntax
    syntax: str | None = _setting(None, one_of("tree", "runners", "layers", "induced", "arcs", "gold"))
    starts: tuple[int, ...] | None = _setting(None, list_of(INDEX))  # the words that start another sentence
    sentence: int | None = _setting(None, INDEX)
    phrase: Bracket | None = _setting(None, BRACKET)
    rank: int = _setting(0, whole_number(most=RUNNERS_UP - 1))
    tree_heads: tuple[Head, ...] | None = _setting(None, list_of(HEAD))
    bias: float | None = _setting(None, number_up_to(3))
    gold: str = _setting("", TEXT)

    # Treebanks
    upload: str = _setting("", TEXT)  # the file's name; the bench holds the file
    label: str = _setting("all", TEXT)
    direction: str = _choice("dependent", "head")
    survey_bias: float = _setting(0.0, number_up_to(3))
    treebank_head: Head | None = _setting(None, HEAD)
    treebank_sentence: int | None = _setting(None, whole_number(most=9_999_999))

    # Heads
    atlas: str = _choice("profile", "classes", "words")
    corpus: str = _setting("", TEXT)
    corpus_file: str = _setting("", TEXT)
    across: str = _setting("previous", one_of(*HEAD_SCORES))
    up: str = _setting("induction", one_of(*HEAD_SCORES))
    from_class: str = _setting("pronoun", one_of(*CLASSES))
    to_class: str = _setting("noun", one_of(*CLASSES))
    from_word: str = _setting("", TEXT)
    to_word: str = _setting("", TEXT)

    # Sets of pairs
    pair_set: str = _choice("", "agreement", "objects", "attachment")
    pairs: str = _setting("", TEXT)
    pairs_file: str = _setting("", TEXT)
    study: str = _choice("accuracy", "ablate", "top", "patch", "direct")
    set_by: str = _choice("set", "zero")

    # Experiments
    experiment: str = _choice("heads", "compare", "patch", "order", "pairs")
    part: str = _choice(*HEAD_PARTS)
    watch: str = _setting("", TEXT)
    versus: str = _setting("", TEXT)
    whole: bool = _setting(False, FLAG)  # watch all of an answer, and not one token
    method: str = _choice("occlusion", "integrated")
    other: str = _setting("", TEXT)
    other_model: str = _setting("", Spelling(lambda text: canonical(text.strip())))
    other_layer: int | None = _setting(None, INDEX)
    other_head: int | None = _setting(None, INDEX)
    shuffle: int = _setting(0, INDEX)

    # The whole model, the example by hand, and training
    inspect: str = _choice("embeddings", "tokens", "positions", "input", "block", "final", "output")
    hand: tuple[Edit, ...] = _setting((), list_of(Spelling(read_edit), 200))
    hand_tokens: int = _setting(3, whole_number(3, 4))
    hand_head: int = _setting(0, whole_number(most=1))
    mask: bool = _setting(False, FLAG)
    task: str = _choice(*TASKS)
    toy_layers: int = _setting(2, whole_number(1, MOST_LAYERS))
    toy_heads: int = _setting(4, Spelling(lambda text: int(one_of(*map(str, HEAD_COUNTS)).read(text))))
    seed: int = _setting(0, whole_number(most=MOST_SEED))
    beside: str = _choice("", *REMOVABLE, "depth")
    trained: bool = _setting(False, FLAG)
    snapshot: int | None = _setting(None, INDEX)
    variant: bool = _setting(False, FLAG)  # show the run beside the normal one

    # Lessons
    lesson: str = _setting("", TEXT)
    slide: int = _setting(0, INDEX)
    language: str = _choice("en", "zh")
    present: bool = _setting(False, FLAG)

    def change(self, **values: Any) -> "View":
        """This view with new values, and without those that pointed into what was replaced."""
        changed = [name for name, value in values.items() if value != getattr(self, name)]
        if of_one_run(self.model, values.get("model", "")):  # another snapshot has the same heads and tokens
            changed = [name for name in changed if name != "model"]
        stale = {name: DEFAULTS[name] for each in changed for name in _POINTING_INTO.get(each, ())}
        if "layer" in values or "head" in values:
            stale["head_chosen"] = True
        return replace(self, **stale | values)

    @property
    def subject(self) -> tuple[object, ...]:
        """What is being studied, however it is looked at."""
        return (
            self.model,
            self.text,
            self.pair,
            self.target,
            self.chat,
            self.system,
            self.other,
            self.upload,
            self.corpus,
            self.corpus_file,
            self.pair_set,
            self.pairs,
            self.pairs_file,
            self.intervention,
        )

    @property
    def chosen_head(self) -> Head:
        return Head(self.layer, self.head, self.site)

    @property
    def single_head(self) -> int | None:
        """None where the layer's heads are averaged."""
        return None if self.mean or self.reading == "rollout" else self.head

    @property
    def stack(self) -> StackName:
        return SITES[self.site].stack

    @property
    def intervention(self) -> Experiment:
        """What is switched off. The name `experiment` is taken in links, by the Experiments page's section."""
        changes = Experiment(self.ablate, self.ablate_attention, self.ablate_mlp, self.by, self.block, self.off)
        return changes or Experiment()


DEFAULTS: dict[str, Any] = {each.name: each.default for each in fields(View)}
SETTINGS: dict[str, Spelling] = {each.name: each.metadata["spelling"] for each in fields(View) if each.metadata}
EXPERIMENT = ("ablate", "ablate_attention", "ablate_mlp", "by", "block", "off")
LESSON = ("lesson", "slide", "language", "present")

_IN_THE_TEXT = ("written", "length", "token", "key", "block", "position", "sentence", "phrase", "rank")
_IN_THE_MODEL = ("site", "head_chosen", "mean", "overlay", "ablate", "ablate_attention", "ablate_mlp", "dimensions")
_POINTING_INTO = {
    "text": (*_IN_THE_TEXT, "starts"),
    "pair": (*_IN_THE_TEXT, "starts"),
    "starts": ("sentence", "phrase", "rank"),
    "target": _IN_THE_TEXT,
    "chat": _IN_THE_TEXT,
    "system": _IN_THE_TEXT,
    "model": (*_IN_THE_TEXT, *_IN_THE_MODEL, "tree_heads", "bias", "treebank_head", "watch", "versus", "pair_set"),
    "site": ("token", "key", "overlay", "head_chosen"),
    "sentence": ("phrase", "rank"),
    "upload": ("label", "treebank_head", "treebank_sentence"),
    "label": ("treebank_head", "treebank_sentence"),
    "direction": ("treebank_head",),
    "other_model": ("other_layer", "other_head"),
    "lesson": ("slide",),
    **dict.fromkeys(("task", "toy_layers", "toy_heads", "seed"), ("trained", "snapshot")),
    "beside": ("variant",),
}


def defaults(*names: str) -> dict[str, Any]:
    return {name: DEFAULTS[name] for name in names}
