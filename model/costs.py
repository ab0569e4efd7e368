"""What a run will take, worked out before it starts."""

from collections.abc import Collection, Iterable, Mapping, Sized

from .config import Config
from .hooks import MATRICES
from .sites import SITES, StackName, place_of, site_config, site_names, stack_config

Lengths = Mapping[StackName, int]
MOST_SHORT_TOKENS = 512


def is_long(queries: int, keys: int) -> bool:
    """Tell whether a head's weights are too many to hold for every head, so that they are computed when read."""
    return queries * keys > MOST_SHORT_TOKENS**2


def long_sites(config: Config, lengths: Lengths) -> list[str]:
    running = (SITES[name] for name in site_names(config) if SITES[name].stack in lengths)
    return [site.name for site in running if is_long(lengths[site.stack], lengths[site.key_stack])]


def as_recorded(config: Config, lengths: Lengths, names: Iterable[str]) -> set[str]:
    """Give what a trace records so as to have these hooks. For a long text's weights, that is queries and keys."""
    recorded = set(names)
    if not config.can("insides"):
        return recorded
    for site in map(SITES.__getitem__, long_sites(config, lengths)):
        stack = site_config(config, site.name)
        for layer in range(stack.n_layers):
            matrices = {site.hook(layer, each.removeprefix("hook_")) for each in MATRICES}
            if recorded & matrices:
                kinds = ["rot_q", "rot_k"] if stack.rule(layer).rotary and site.name != "cross" else ["q", "k"]
                kinds += ["v"] if config.causal else []  # so that a rerun can start from any token
                recorded = recorded - matrices | {site.hook(layer, kind) for kind in kinds}
    return recorded


def lengths_of(encodings: Mapping[StackName, Sized]) -> Lengths:
    return {stack: len(encoding) for stack, encoding in encodings.items()}


def multiply_adds(config: Config, lengths: Lengths) -> float:
    """Roughly, for one pass through the blocks."""
    total = 0
    for stack, tokens in lengths.items():
        c = stack_config(config, stack)
        feed_forward = (3 if c.gated else 2) * c.d_mlp
        attention = (2 if c.cross_attention else 1) * (4 * c.d_model + 2 * _keys_read(c, tokens))
        total += tokens * c.n_layers * c.d_model * (attention + feed_forward)
    return total


def _keys_read(config: Config, tokens: int) -> int:
    """By a token of an average layer. Only fused attention skips the keys that are out of sight."""
    if not is_long(tokens, tokens):
        return tokens
    windows = (config.rule(layer).window for layer in range(config.n_layers))
    seen = sum(tokens if window is None else min(tokens, 2 * window + MOST_SHORT_TOKENS) for window in windows)
    return seen // config.n_layers // (2 if config.causal else 1)


def kept_numbers(config: Config, lengths: Lengths, names: Iterable[str]) -> int:
    """How many numbers these activations hold."""
    total = 0
    for name in names:
        stack, _ = place_of(name)
        c, queries = stack_config(config, stack), lengths.get(stack, 0)
        keys = lengths["blocks"] if ".cross_attn." in name else queries
        if name.endswith(MATRICES):
            total += c.n_heads * queries * keys
        elif ".mlp." in name:
            total += queries * c.d_mlp
        elif name.endswith(("hook_k", "hook_rot_k", "hook_v")):
            total += keys * c.kv_heads * c.d_head
        else:
            total += max(queries, keys) * c.d_model
    return total


def unhooked_numbers(config: Config, lengths: Lengths) -> int:
    """Estimate the activations that a model run by `transformers` has besides those of its few hooks."""
    stacks = ((stack_config(config, stack), tokens) for stack, tokens in lengths.items())
    return sum(c.n_layers * tokens * (2 * c.n_heads * tokens + 5 * c.d_mlp + 12 * c.d_model) for c, tokens in stacks)


def working_numbers(config: Config, lengths: Lengths, watched: Collection[str]) -> int:
    """The most that one block holds while it runs: scores, weights, a hook's copies, and the feed-forward.

    `watched` are the hooks that are kept or edited. Unless one is a matrix, a long text holds only a few rows of those.
    """
    tokens = max(lengths.values())
    wants_matrices = any(name.endswith(MATRICES) for name in watched)
    rows = tokens if wants_matrices else min(tokens, MOST_SHORT_TOKENS**2 // tokens)
    stacks = [stack_config(config, stack) for stack in lengths]
    if config.can("insides"):
        return max(tokens * (4 * c.n_heads * rows + 3 * c.d_mlp + 12 * c.d_model) for c in stacks)
    # `transformers` makes each matrix whole, and holds every layer's until the pass ends.
    held = sum(c.n_layers * (1 + c.cross_attention) for c in stacks) if wants_matrices else 0
    return max(
        tokens * ((4 + held) * c.n_heads * tokens + 3 * c.d_mlp + (12 + 3 * c.n_layers) * c.d_model) for c in stacks
    )
