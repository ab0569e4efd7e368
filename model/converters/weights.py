"""Copying a checkpoint's tensors to our names."""

from collections.abc import Mapping

from torch import Tensor

from ..errors import LoadError

# Task classes wrap the bare model in one of these.
_WRAPPERS = ("bert", "roberta", "albert", "distilbert", "transformer", "gpt_neox", "model")
_OLD_SUFFIXES = {"gamma": "weight", "beta": "bias"}


class Weights:
    """The checkpoint's tensors, and the table of ours that a converter fills from them."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self.theirs = {_plain(name): tensor for name, tensor in tensors.items()}
        self.ours: dict[str, Tensor] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.theirs

    def first(self, *names: str) -> Tensor:
        """Tied tensors are saved once, under any one of their names."""
        for name in names:
            if name in self.theirs:
                return self.theirs[name]
        raise LoadError(f"The weights have no tensor {names[0]}, which config.json calls for.")

    def modules(self, table: Mapping[str, str], ours: str = "", theirs: str = "") -> None:
        """Copy the weight, and any bias, of each module in a table from our name to theirs."""
        for our_name, their_name in table.items():
            self.ours[f"{ours}{our_name}.weight"] = self.first(f"{theirs}{their_name}.weight")
            if f"{theirs}{their_name}.bias" in self:
                self.ours[f"{ours}{our_name}.bias"] = self.theirs[f"{theirs}{their_name}.bias"]

    def layers(self, table: Mapping[str, str], theirs: str, count: int, stack: str = "blocks") -> None:
        for layer in range(count):
            self.modules(table, f"{stack}.layers.{layer}.", theirs.format(layer))

    def unembedding(self, name: str, tied: bool, stack: str = "blocks") -> None:
        """Take the language head's matrix, or the token table if they are tied. A bare model has neither."""
        if name in self:
            self.ours["head.weight"] = self.theirs[name]
        elif tied:
            self.ours["head.weight"] = self.ours[f"{stack}.token_table"]


def _plain(name: str) -> str:
    parts = name.split(".")
    parts[-1] = _OLD_SUFFIXES.get(parts[-1], parts[-1])
    return ".".join(parts[1:] if parts[0] in _WRAPPERS else parts)
