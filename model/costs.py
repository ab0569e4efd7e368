"""What a run will take, worked out before it starts."""

from collections.abc import Iterable, Mapping, Sized

from .config import Config
from .sites import StackName, place_of, stack_config

Lengths = Mapping[StackName, int]


def lengths_of(encodings: Mapping[StackName, Sized]) -> Lengths:
    return {stack: len(encoding) for stack, encoding in encodings.items()}


def multiply_adds(config: Config, lengths: Lengths) -> float:
    """Roughly, for one pass through the blocks."""
    total = 0
    for stack, tokens in lengths.items():
        c = stack_config(config, stack)
        feed_forward = (3 if c.gated else 2) * c.d_mlp
        attention = (2 if c.cross_attention else 1) * (4 * c.d_model + 2 * tokens)
        total += tokens * c.n_layers * c.d_model * (attention + feed_forward)
    return total


def kept_numbers(config: Config, lengths: Lengths, names: Iterable[str]) -> int:
    """How many numbers these activations hold."""
    total = 0
    for name in names:
        stack, _ = place_of(name)
        c, queries = stack_config(config, stack), lengths.get(stack, 0)
        keys = lengths["blocks"] if ".cross_attn." in name else queries
        if name.endswith(("hook_pattern", "_scores")):
            total += c.n_heads * queries * keys
        elif ".mlp." in name:
            total += queries * c.d_mlp
        else:
            total += max(queries, keys) * c.d_model
    return total


def working_numbers(config: Config, lengths: Lengths) -> int:
    """The most that one block holds while it runs: scores, weights, a hook's copies, and the feed-forward."""
    tokens = max(lengths.values())
    stacks = (stack_config(config, stack) for stack in lengths)
    return max(tokens * (4 * c.n_heads * tokens + 3 * c.d_mlp + 12 * c.d_model) for c in stacks)
