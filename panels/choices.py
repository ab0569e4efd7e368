"""What a model offers for a setting, and the controls that several pages share."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from ..analysis.maps import Tick, ticks
from ..model.catalogue import model_title
from ..model.config import Config
from ..model.encoding import Encoding
from ..model.model import Model
from ..model.sites import Head, StackName, site_config, site_names, stack_config
from ..syntax.parser import find_parser
from ..viz.axes import Axis, shorten, tick_names, with_role
from ..viz.explorer import SITE_TITLES
from .controls import Button, Choice, Group, Several, Slider
from .run import Run
from .view import View


def all_heads(config: Config, sites: Iterable[str]) -> dict[Head, str]:
    stacks = ((name, site_config(config, name)) for name in sites)
    heads = (Head(layer, head, name) for name, c in stacks for layer in range(c.n_layers) for head in range(c.n_heads))
    return {head: str(head) for head in heads}


def choosing(head: Head) -> dict[str, object]:
    return {"site": head.site, "layer": head.layer, "head": head.head}


def curve_count(config: Config, view: View) -> int:
    """How many dimensions the Positions page can draw."""
    stack = stack_config(config, view.stack)
    if view.positions == "sandbox":
        return view.width
    rotary = stack.rule(view.layer).rotary
    return rotary.width // 2 if rotary else stack.position_width


def syntax_sections(model: Model) -> dict[str, str]:
    parser = find_parser(model)
    sections: dict[str, str] = {}
    if parser:
        sections |= {"tree": "Tree", "runners": "Runner-up trees"}
    if parser and parser.probes:
        sections |= {"layers": "Layer by layer"}
    return sections | {"induced": "From attention alone", "arcs": "A head's arcs", "gold": "Compare with gold"}


def token_axis(run: Run, stack: StackName = "blocks") -> Axis:
    return Axis("token", token_names(run.encodings[stack]))


def token_names(encoding: Encoding) -> list[str]:
    return tick_names(ticks(encoding))


def word_names(run: Run) -> list[str]:
    """The first of a chat's message, or of a pair's second text, says so."""
    words = [tick for tick in ticks(run.source, "word") if not tick.special]
    second = next((tick for tick in words if tick.part), None)
    marked = (tick._replace(role="second") if tick is second else tick for tick in words)
    return [with_role(tick, tick.name.replace("\n", "↵")) for tick in marked]


def number(name: str, label: str, count: int, value: int) -> Choice:
    return Choice(name, label, {each: str(each) for each in range(count)}, value, width=96)


def token_choice(name: str, label: str, axis: Sequence[Tick], at: int) -> Choice:
    options = {axis[row].start: f"{row}: {text}" for row, text in enumerate(tick_names(axis))}
    return Choice(name, label, options, axis[at].start, width=200)


def bias_slider(name: str, value: float) -> Slider:
    meaning = (
        "Higher values favour cutting near the start of a phrase, as English often does. At 0 only attention decides."
    )
    return Slider(name, "Right-branching bias λ", (0.0, 3.0, 0.25), float(value), meaning)


def model_buttons(run: Run, *names: str) -> list[Button]:
    return [Button(f"Open {model_title(name)}", {"model": name}) for name in names if name in run.bench.offered]


def site(run: Run, view: View) -> Choice | None:
    titles = {name: SITE_TITLES[name] for name in site_names(run.model.config)}
    return Choice("site", "Part of the model", titles, view.site, style="tabs") if len(titles) > 1 else None


def stack(run: Run, view: View) -> Choice | None:
    """The same where only the stack matters."""
    if not run.model.config.decoder:
        return None
    titles = {"self": "Encoder", "cross" if view.site == "cross" else "decoder": "Decoder"}
    return Choice("site", "Part of the model", titles, view.site, style="tabs")


def layer(run: Run, view: View) -> Choice:
    return number("layer", "Layer", site_config(run.model.config, view.site).n_layers, view.layer)


def head(run: Run, view: View) -> Choice:
    return number("head", "Head", site_config(run.model.config, view.site).n_heads, view.head)


def unit(run: Run, view: View) -> Choice:
    return Choice("unit", "Unit", {"piece": "Pieces", "word": "Words"}, view.unit, style="tabs")


def special(run: Run, view: View) -> Choice:
    options = {"shown": "Show", "renormalised": "Hide, and renormalise rows", "hidden": "Hide, and keep the weights"}
    return Choice("special", "Special tokens", options, view.special, width=280)


def sentence_choice(run: Run, index: int) -> Choice | None:
    count = len(run.sentences)
    options = {at: f"{at + 1} of {count}: {shorten(' '.join(words), 50)}" for at, words in enumerate(run.sentences)}
    return Choice("sentence", "Which sentence", options, index, width=380) if count > 1 else None


def sentence_splits(run: Run, view: View) -> Group | None:
    """Offered wherever the text could be read as more than one sentence."""
    words = [word for sentence in run.sentences for word in sentence]
    if len(run.sentences) == 1 and not any(word[-1] in ".!?…:;" for word in words[:-1]):
        return None
    options = {
        at: f"{shorten(words[at], 20)} (word {at + 1}, after {shorten(words[at - 1], 20)})"
        for at in range(1, len(words))
    }
    starts = tuple(accumulate(map(len, run.sentences[:-1])))
    chosen = Several(
        "starts", "A new sentence starts at", options, starts, placeholder="nowhere: it is one sentence", width=420
    )
    undo = None if view.starts is None else Button("Split automatically", {"starts": None}, "undo", quiet=True)
    return Group("splits", [chosen, undo], "Fix the split", "content_cut")
