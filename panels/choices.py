"""The labels and the controls that several pages share."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from ..analysis.ticks import Tick, ticks
from ..language import joined, msg, msg_in, transformed
from ..model.catalogue import model_title
from ..model.config import Config
from ..model.encoding import Encoding
from ..model.errors import HeadscopeError
from ..model.segmentation import closed_up
from ..model.sites import Head, StackName, site_config, site_names
from ..viz.axes import Axis, shorten, tick_names, with_role
from ..viz.explorer import SITE_TITLES
from .controls import Button, Choice, Slider
from .host import current_host
from .run import Run
from .setting import Setting
from .view import View

_TOKEN_UNITS = {"piece": msg("Pieces"), "word": msg("Words")}
_PASSAGE_UNITS = {"sentence": msg("Sentences"), "paragraph": msg("Paragraphs")}
_MOST_OPTIONS = 600
_NEIGHBOURS = 100  # on each side of the chosen token, in a menu that can't list them all


def _unit(run: Run, view: View) -> Choice:
    has_passages = view.unit in _PASSAGE_UNITS
    with suppress(HeadscopeError):  # the page says what is wrong with the text
        has_passages = has_passages or run.is_long or len(run.sentences) > 1
    options = _TOKEN_UNITS | _PASSAGE_UNITS if has_passages else _TOKEN_UNITS
    return Choice(View.unit, msg_in("pieces or words", "Unit"), options, style="tabs")


UNIT = _unit
SPECIAL = Choice(
    View.special,
    msg("Special tokens"),
    {
        "shown": msg("Show"),
        "renormalised": msg("Hide, and renormalise rows"),
        "hidden": msg("Hide, and keep the weights"),
    },
    width=280,
)


def all_heads(config: Config, sites: Iterable[str]) -> dict[Head, str]:
    stacks = ((name, site_config(config, name)) for name in sites)
    heads = (Head(layer, head, name) for name, c in stacks for layer in c.attention_layers for head in range(c.n_heads))
    return {head: str(head) for head in heads}


def nearest_head(config: Config, head: Head) -> Head:
    stack = site_config(config, head.site)
    layer = min(stack.attention_layers, key=lambda each: abs(each - head.layer))
    return Head(layer, min(head.head, stack.n_heads - 1), head.site)


def encoder_head(run: Run, view: View) -> Head:
    """The chosen head, for a view of the first stack alone. The visitor may have chosen one of a decoder."""
    return nearest_head(run.model.config, Head(view.layer, view.head))


def token_axis(run: Run, stack: StackName = "blocks") -> Axis:
    return Axis(msg("token"), token_names(run.encodings[stack]))


def token_names(encoding: Encoding) -> list[str]:
    return tick_names(ticks(encoding))


def word_names(run: Run) -> list[str]:
    """Name each word. The first of a chat's message, or of a second text, says so."""
    words = [tick for tick in ticks(run.source, "word") if not tick.special]
    second = next((tick for tick in words if tick.part), None)
    marked = (tick._replace(role=msg("second text")) if tick is second else tick for tick in words)
    return [with_role(tick, transformed(tick.name, lambda name: name.replace("\n", "↵"))) for tick in marked]


def number(setting: Setting[Any], label: str, count: int, value: int | None = None) -> Choice:
    return Choice(setting, label, {each: str(each) for each in range(count)}, value, width=96)


def layer_choice(setting: Setting[Any], stack: Config, value: int | None = None) -> Choice:
    """Offer the layers that have heads."""
    return Choice(setting, msg("Layer"), {each: str(each) for each in stack.attention_layers}, value, width=96)


def token_choice(
    setting: Setting[Any], label: str, axis: Sequence[Tick], at: int, wanted: Iterable[int] = ()
) -> Choice:
    """Of thousands, list the neighbours, the `wanted`, and enough of the rest to reach any in two steps."""
    rows: Sequence[int] = range(len(axis))
    if len(axis) > _MOST_OPTIONS:
        near = rows[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS + 1]
        rows = sorted({*near, *wanted, *rows[:: _NEIGHBOURS // 2], rows[-1]})
    names = tick_names([axis[row] for row in rows])
    options = {axis[row].start: joined(": ", [row, name]) for row, name in zip(rows, names, strict=True)}
    return Choice(setting, label, options, axis[at].start, width=200)


def bias_slider(setting: Setting[Any], value: float) -> Slider:
    meaning = msg(
        "Higher values favour cutting near the start of a phrase, as English often does. At 0 only attention decides."
    )
    return Slider(setting, msg("Right-branching bias λ"), (0.0, 3.0, 0.25), float(value), meaning)


def model_buttons(*names: str) -> list[Button]:
    offered = current_host().offered
    return [
        Button(msg("Open {model}", model=model_title(name)), {View.model: name}) for name in names if name in offered
    ]


def site(run: Run, view: View) -> Choice | None:
    titles = {name: SITE_TITLES[name] for name in site_names(run.model.config)}
    return Choice(View.site, msg("Part of the model"), titles, style="tabs") if len(titles) > 1 else None


def stack(run: Run, view: View) -> Choice | None:
    """Choose the encoder or the decoder, and stay in the same layer."""
    if not run.model.config.decoder:
        return None
    titles = {"self": msg("Encoder"), "cross" if view.site == "cross" else "decoder": msg("Decoder")}
    return Choice(
        View.site, msg("Part of the model"), titles, style="tabs", also={View.layer: view.layer, View.head: view.head}
    )


def layer(run: Run, view: View) -> Choice:
    return layer_choice(View.layer, site_config(run.model.config, view.site))


def head(run: Run, view: View) -> Choice:
    return number(View.head, msg("Head"), site_config(run.model.config, view.site).n_heads)


def encoder_layer_number(run: Run, view: View) -> Choice:
    return layer_choice(View.layer, run.model.config, encoder_head(run, view).layer)


def encoder_head_number(run: Run, view: View) -> Choice:
    return number(View.head, msg("Head"), run.model.config.n_heads, encoder_head(run, view).head)


def sentence_choice(run: Run, index: int) -> Choice | None:
    count = len(run.sentences)
    options = {
        at: msg(
            "{number} of {count}: {sentence}",
            number=at + 1,
            count=count,
            sentence=shorten(closed_up(" ".join(words)), 50),
        )
        for at, words in enumerate(run.sentences)
    }
    return Choice(View.sentence, msg("Which sentence"), options, index, width=380) if count > 1 else None
