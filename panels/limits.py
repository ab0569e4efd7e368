"""The limits of the shared settings. Each says why a value doesn't fit a model and a text, or else nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..analysis.readings import readings_of
from ..language import msg
from ..model.experiment import Layer, Link, Neuron
from ..model.sites import SITES, Head, StackName, site_config, site_names
from ..syntax.parser import find_parser
from ..syntax.tree import Bracket

if TYPE_CHECKING:
    from .run import Run
    from .view import View


UNABLE = msg("this model can't do that")


def unless(holds: object, reason: str) -> str:
    return "" if holds else reason


def below(value: int, count: int) -> str:
    return unless(value < count, msg("here it must be 0 to {last}", last=count - 1))


def chat(_on: bool, run: Run, view: View) -> str:
    return unless(run.model.inputs.can_chat, msg("this model has no chat template"))


def turns(_messages: tuple[str, ...], run: Run, view: View) -> str:
    return unless(view.chat, msg("only a chat has turns"))


def template(switches: Sequence[tuple[str, bool]], run: Run, view: View) -> str:
    own = run.model.tokenizer.chat_template
    known = own and all(name in own.on_off_switches for name, _ in switches)
    return unless(known, msg("this model's chat template has no such switch"))


def begun(ids: tuple[int, ...], run: Run, view: View) -> str:
    config = run.model.config
    fits = max(ids) < config.output.vocab_size and len(config.start_ids) + len(ids) <= run.model.token_limit
    return unless(run.writes_answer and fits, msg("no answer can start with those tokens here"))


def written(ids: tuple[int, ...], run: Run, view: View) -> str:
    config = run.model.config
    known = config.architecture == "decoder" and not view.chat and max(ids) < config.vocab_size
    return unless(
        known and view.text.endswith(run.model.tokenizer.spell(ids)), msg("the text doesn't end in those tokens")
    )


def parts(named: Sequence[Head | Layer | Neuron], run: Run, view: View) -> str:
    def exists(part: Head | Layer | Neuron) -> bool:
        if part.site not in site_names(run.model.config):
            return False
        stack = site_config(run.model.config, part.site)
        if isinstance(part, Neuron):
            return part.layer < stack.n_layers and part.neuron < stack.d_mlp
        if isinstance(part, Layer):
            return part.layer < stack.n_layers
        return part.layer in stack.attention_layers and part.head < stack.n_heads

    return unless(all(map(exists, named)), msg("this model doesn't have them all"))


def encoder_heads(heads: Sequence[Head], run: Run, view: View) -> str:
    return unless(all(head.site == "self" for head in heads), msg("only an encoder's heads serve")) or parts(
        heads, run, view
    )


def _length(run: Run, stack: StackName) -> int:
    return len(run.source if stack == "blocks" else run.encodings[stack])


def links(blocked: Sequence[Link], run: Run, view: View) -> str:
    if any(link.site not in site_names(run.model.config) for link in blocked):
        return msg("this model doesn't have them all")
    ends = [(SITES[link.site].stack, link.query) for link in blocked]
    ends += [(SITES[link.site].key_stack, link.key) for link in blocked]
    # Sorting puts the source first, which must fit before a target can be written.
    fit = all(token < _length(run, stack) for stack, token in sorted(ends))
    return unless(fit, msg("this text doesn't have those tokens"))


def site(name: str, run: Run, view: View) -> str:
    return unless(name in site_names(run.model.config), msg("this model doesn't have it"))


def layer(number: int, run: Run, view: View) -> str:
    return below(number, site_config(run.model.config, view.site).n_layers)


def head(number: int, run: Run, view: View) -> str:
    return below(number, site_config(run.model.config, view.site).n_heads)


def reading(name: str, run: Run, view: View) -> str:
    return unless(name in readings_of(run.model.config), UNABLE)


def overlay(heads: Sequence[Head], run: Run, view: View) -> str:
    return parts([each._replace(site=view.site) for each in heads], run, view)


def query(token: int, run: Run, view: View) -> str:
    return below(token, _length(run, view.stack))


def key(token: int, run: Run, view: View) -> str:
    return below(token, _length(run, SITES[view.site].key_stack))


def position(token: int, run: Run, view: View) -> str:
    return below(token, len(run.output_encoding))


def sentence(index: int, run: Run, view: View) -> str:
    return below(index, len(run.sentences))


def phrase(bracket: Bracket, run: Run, view: View) -> str:
    if not (parser := find_parser(run.model)):
        return ""  # it is kept for a model that has one
    labels = parser.network.config.phrase_labels
    inside = bracket.start < bracket.end <= len(run.sentences[view.sentence or 0])
    return unless(bracket.label in labels and inside, msg("this sentence doesn't have it"))


def watched(name: str, run: Run, view: View) -> str:
    if run.model.labels:
        return unless(name in run.model.labels, msg("this model has no such class"))
    return unless(run.model.config.task or run.model.network.head, msg("this model predicts no classes or words"))


def rival(name: str, run: Run, view: View) -> str:
    return "" if name == "-" else watched(name, run, view)
