"""The places where a model attends, and the hook names that go with each."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..language import listed, msg
from .config import Config
from .errors import InputError

StackName = Literal["blocks", "decoder"]


@dataclass(frozen=True)
class Site:
    """One kind of attention: whose tokens ask, whose answer, and in which module."""

    name: str
    stack: StackName
    key_stack: StackName
    module: str

    def hook(self, layer: int, name: str) -> str:
        return f"{self.stack}.{layer}.{self.module}.hook_{name}"

    def output_hook(self, layer: int) -> str:
        return f"{self.stack}.{layer}.hook_{self.module}_out"


SITES = {
    "self": Site("self", "blocks", "blocks", "attn"),
    "decoder": Site("decoder", "decoder", "decoder", "attn"),
    "cross": Site("cross", "decoder", "blocks", "cross_attn"),
}


class Head(NamedTuple):
    layer: int
    head: int
    site: str = "self"

    def __str__(self) -> str:
        return named_at(self.site, f"{self.layer}.{self.head}")


def named_at(site: str, number: str) -> str:
    """Name a head or a layer. The English is also how links and the API write it."""
    if site == "self":
        return number
    return msg("cross {number}", number=number) if site == "cross" else msg("decoder {number}", number=number)


def site_names(config: Config) -> list[str]:
    return list(SITES) if config.decoder else ["self"]


def get_site(config: Config, name: str) -> Site:
    if name not in site_names(config):
        raise InputError(
            msg(
                "This model has no {name} attention. It has: {sites}.",
                name=repr(name),
                sites=listed(site_names(config)),
            )
        )
    return SITES[name]


def stack_config(config: Config, stack: StackName) -> Config:
    if stack == "blocks":
        return config
    if config.decoder is None:
        raise InputError(msg("This model has one stack of blocks and no separate decoder."))
    return config.decoder


def site_config(config: Config, site: str) -> Config:
    return stack_config(config, get_site(config, site).stack)


def check_index(value: int, count: int, what: str) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not 0 <= value < count:
        raise InputError(_out_of_range(what, repr(value), count - 1))


def _out_of_range(what: str, value: str, last: int) -> str:
    if what == "layer":
        return msg("There is no layer {value}: the layers here are 0 to {last}.", value=value, last=last)
    if what == "head":
        return msg("There is no head {value}: the heads here are 0 to {last}.", value=value, last=last)
    if what == "token":
        return msg("There is no token {value}: the tokens here are 0 to {last}.", value=value, last=last)
    return f"There is no {what} {value}: the {what}s here are 0 to {last}."  # English: only Python names others


def check_head(config: Config, head: Head) -> None:
    stack = site_config(config, head.site)
    check_index(head.layer, stack.n_layers, "layer")
    check_index(head.head, stack.n_heads, "head")
    if head.layer in stack.no_attention:
        raise InputError(
            msg(
                "Layer {layer} has no attention. These layers have: {layers}.",
                layer=head.layer,
                layers=listed(stack.attention_layers),
            )
        )


def parse_head(text: str) -> Head:
    """The reverse of `str(head)`."""
    match = re.fullmatch(r"(?:(decoder|cross) )?(\d{1,4})\.(\d{1,4})", text.strip())
    if not match:
        raise InputError(msg("Write a head as layer.head, such as 7.10, not {text}.", text=repr(text)))
    return Head(int(match[2]), int(match[3]), match[1] or "self")


def place_of(hook: str) -> tuple[StackName, int]:
    """The stack that a hook is in, and a layer from which a run reaches it."""
    layer = next((int(part) for part in hook.split(".") if part.isdigit()), 0)
    return "decoder" if hook.startswith("decoder.") else "blocks", layer


def matrix_place(hook: str) -> tuple[str, int, str]:
    """The site and the layer of one of an attention's hooks, and its last name, such as "pattern"."""
    stack, layer = place_of(hook)
    site = "cross" if ".cross_attn." in hook else "decoder" if stack == "decoder" else "self"
    return site, layer, hook.rpartition(".hook_")[2]
