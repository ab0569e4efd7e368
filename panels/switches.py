"""The controls of the experiment that every page runs under."""

from ..analysis.maps import ticks
from ..model.config import Config
from ..model.experiment import PARTS, Layer, Link
from ..model.sites import SITES, site_config, site_names
from .choices import all_heads, token_choice
from .controls import Button, Choice, Control, Group, Several
from .run import Run
from .view import View


def _layers(config: Config, sites: list[str]) -> dict[Layer, str]:
    layers = (Layer(layer, site) for site in sites for layer in range(site_config(config, site).n_layers))
    return {layer: str(layer) for layer in layers}


def heads(run: Run, view: View) -> Several:
    options = all_heads(run.model.config, site_names(run.model.config))
    return Several("ablate", "Switch off heads", options, view.ablate, placeholder="layer.head", width=420)


def attention_layers(run: Run, view: View) -> Several:
    options = _layers(run.model.config, site_names(run.model.config))
    return Several("ablate_attention", "Attention layers", options, view.ablate_attention, width=200)


def feed_forward_layers(run: Run, view: View) -> Several:
    stacks = [site for site in site_names(run.model.config) if site != "cross"]
    options = _layers(run.model.config, stacks) | {layer: str(layer) for layer in view.ablate_mlp}
    return Several("ablate_mlp", "Feed-forward layers", options, view.ablate_mlp, width=200)


def replacement(run: Run, view: View) -> Choice:
    options = {"zero": "Zero", "mean": "Its mean over the tokens"}
    return Choice("by", "Replace their output by", options, view.by, style="buttons")


def parts(run: Run, view: View) -> Several:
    options = dict(PARTS)
    if run.model.config.rule(0).scale == 1 and "scaling" not in view.off:
        del options["scaling"]
    return Several("off", "Turn off", options, view.off, style="buttons")


def blocking(run: Run, view: View) -> Group:
    """It blocks the pinned pair, by piece."""
    site, query, key = SITES[view.site], view.token or 0, view.key or 0
    link = Link(query, key, site.name)
    controls: list[Control] = [
        token_choice("token", "Block token", ticks(run.encodings[site.stack]), query),
        token_choice("key", "From seeing", ticks(run.encodings[site.key_stack]), key),
        Button("Block", {"block": (*view.block, link)}, disabled=link in view.block),
    ]
    return Group("block", controls)


ALL = (heads, attention_layers, feed_forward_layers, replacement, parts, blocking)
