"""The controls of the experiment that every page runs under."""

from ..analysis.ticks import ticks
from ..language import msg, msg_in
from ..model.config import Config
from ..model.experiment import PARTS, Layer, Link
from ..model.sites import SITES, site_config, site_names
from .choices import all_heads, token_choice
from .controls import AnyControl, Button, Choice, Group, Several
from .needs import applies
from .run import Run
from .setting import Setting
from .view import View

REPLACEMENT = Choice(
    View.replacement,
    msg("Replace their output by"),
    {"zero": msg_in("replacement", "Zero"), "mean": msg("Its mean over the tokens")},
    style="buttons",
)


def _layers(config: Config, sites: list[str]) -> dict[Layer, str]:
    layers = (Layer(layer, site) for site in sites for layer in range(site_config(config, site).n_layers))
    return {layer: str(layer) for layer in layers}


def _heads(run: Run, view: View) -> Several:
    options = all_heads(run.model.config, site_names(run.model.config))
    return Several(View.heads_off, msg("Switch off heads"), options, placeholder=msg("layer.head"), width=420)


def _attention_layers(run: Run, view: View) -> Several:
    options = _layers(run.model.config, site_names(run.model.config))
    return Several(View.attention_off, msg("Attention layers"), options, width=200)


def _feed_forward_layers(run: Run, view: View) -> Several:
    stacks = [site for site in site_names(run.model.config) if site != "cross"]
    options = _layers(run.model.config, stacks) | {layer: str(layer) for layer in view.feed_forward_off}
    return Several(View.feed_forward_off, msg("Feed-forward layers"), options, width=200)


def _neurons(run: Run, view: View) -> Several | None:
    """List only those that are off, since a model has many thousands."""
    options = {neuron: str(neuron) for neuron in view.neurons_off}
    return Several(View.neurons_off, msg("Neurons"), options, width=420) if options else None


def _parts(run: Run, view: View) -> Several:
    options = dict(PARTS)
    if run.model.config.rule(0).scale == 1 and "scaling" not in view.parts_off:
        del options["scaling"]
    return Several(View.parts_off, msg("Turn off"), options, style="buttons")


def _blocking(run: Run, view: View) -> Group | None:
    """Block the link between the pinned tokens, by piece."""
    if not applies(View.blocked, run.model.config):
        return None
    site = SITES[view.site]
    link = Link(view.query or 0, view.key or 0, site.name)
    controls: list[AnyControl] = [
        token_choice(View.query, msg("Block token"), ticks(run.encodings[site.stack]), link.query),
        token_choice(View.key, msg("From seeing"), ticks(run.encodings[site.key_stack]), link.key),
        Button(msg_in("verb", "Block"), {View.blocked: (*view.blocked, link)}, disabled=link in view.blocked),
    ]
    return Group("block", controls)


SWITCHES: dict[Setting, AnyControl] = {
    View.heads_off: _heads,
    View.attention_off: _attention_layers,
    View.feed_forward_off: _feed_forward_layers,
    View.neurons_off: _neurons,
    View.replacement: REPLACEMENT,
    View.blocked: _blocking,
    View.parts_off: _parts,
}
