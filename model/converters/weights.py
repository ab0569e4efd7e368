"""Copying a checkpoint's tensors to our names."""

from collections.abc import Mapping
from itertools import accumulate

from torch import Tensor

from ...language import msg
from ..errors import LoadError

# Task classes wrap the bare model in one of these.
_WRAPPERS = ("bert", "roberta", "albert", "distilbert", "electra", "mpnet", "transformer", "gpt_neox", "model")
_OLD_SUFFIXES = {"gamma": "weight", "beta": "bias"}
# The names that the families give their token tables, where they read them and where they predict with them.
INPUT_TABLES = (
    "decoder.embed_tokens.weight",
    "shared.weight",
    "encoder.embed_tokens.weight",
    "embed_tokens.weight",
    "embed_in.weight",
    "wte.weight",
    "embeddings.word_embeddings.weight",
    "embeddings.tok_embeddings.weight",
)
OUTPUT_TABLES = (
    "lm_head.weight",
    "decoder.weight",
    "cls.predictions.decoder.weight",
    "lm_head.decoder.weight",
    "predictions.decoder.weight",
    "vocab_projector.weight",
    "generator_lm_head.weight",
)
# How the names start of what a task class adds to the bare model.
_TASK_HEADS = ("classifier", "pre_classifier", "classification_head", "score", "qa_outputs", "pooler", "head")
HEADS = (*_TASK_HEADS, "cls", "lm_head", "predictions", "vocab_", "generator_", "decoder.weight", "decoder.bias")


class Weights:
    """The checkpoint's tensors, and the table of ours that a converter fills from them."""

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        """It empties `tensors`, so that nothing else keeps them in memory."""
        self.theirs = {plain_name(name): tensors.pop(name) for name in list(tensors)}
        self.ours: dict[str, Tensor] = {}

    def __contains__(self, name: str) -> bool:
        return name in self.theirs

    def first(self, *names: str) -> Tensor:
        """Tied tensors are saved once, under any one of their names."""
        for name in names:
            if name in self.theirs:
                return self.theirs[name]
        raise LoadError(msg("The weights have no tensor {name}, which config.json calls for.", name=names[0]))

    def take(self, name: str) -> Tensor:
        """For a tensor that will be copied in another order, and so can then be freed."""
        tensor = self.first(name)
        del self.theirs[name]
        return tensor

    def modules(self, table: Mapping[str, str], ours: str = "", theirs: str = "") -> None:
        """Copy the weight, and any bias, of each module in a table from our name to theirs."""
        for our_name, their_name in table.items():
            self.ours[f"{ours}{our_name}.weight"] = self.first(f"{theirs}{their_name}.weight")
            if f"{theirs}{their_name}.bias" in self:
                self.ours[f"{ours}{our_name}.bias"] = self.theirs[f"{theirs}{their_name}.bias"]

    def layers(self, table: Mapping[str, str], theirs: str, count: int, stack: str = "blocks") -> None:
        for layer in range(count):
            self.modules(table, f"{stack}.layers.{layer}.", theirs.format(layer))

    def fused(self, shares: Mapping[str, int], theirs: str, count: int) -> None:
        """Cut one module of each layer into several of ours, whose rows are in these proportions."""
        for layer in range(count):
            name = theirs.format(layer)
            for kind in ("weight", "bias") if f"{name}.bias" in self else ("weight",):
                whole = self.first(f"{name}.{kind}")
                cuts = [len(whole) * end // sum(shares.values()) for end in accumulate(shares.values())]
                for ours, part in zip(shares, whole.tensor_split(cuts[:-1]), strict=True):
                    self.ours[f"blocks.layers.{layer}.{ours}.{kind}"] = part

    def dense(self, ours: str, theirs: str) -> None:
        """Copy a head's dense layer, which in our network always has a bias."""
        self.modules({ours: theirs})
        weight = self.ours[f"{ours}.weight"]
        self.ours.setdefault(f"{ours}.bias", weight.new_zeros(len(weight)))

    def unembedding(self, name: str, tied: bool, stack: str = "blocks") -> None:
        """Take the language head's matrix, or the token table if they are tied. A bare model has neither."""
        if name in self:
            self.ours["head.weight"] = self.theirs[name]
        elif tied:
            self.ours["head.weight"] = self.ours[f"{stack}.token_table"]


def plain_name(name: str) -> str:
    """Give a tensor's name in the bare model, as `transformers` has it today."""
    parts = name.replace("embed_out.", "lm_head.").split(".")
    parts[-1] = _OLD_SUFFIXES.get(parts[-1], parts[-1])
    is_wrapped = parts[0] in _WRAPPERS and not name.startswith("transformer.layer.")  # which is DistilBERT's own
    return ".".join(parts[1:] if is_wrapped else parts)


def is_transposed(name: str) -> bool:
    """Tell whether a linear layer's matrix is stored as [in, out], as those of GPT-2's blocks are."""
    return name.endswith((".c_attn.weight", ".c_proj.weight", ".c_fc.weight"))
