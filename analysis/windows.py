"""Which layers see only a window of a text, and how to say so."""

from ..language import listed, msg, plural
from ..model.config import Config
from ..model.sites import site_config

Windows = tuple[int | None, ...]  # each layer's, in tokens, where the text is longer; empty if it never is


def felt_windows(config: Config, site: str, keys: int) -> Windows:
    stack = site_config(config, site)
    windows = (stack.rule(layer).window for layer in range(0 if site == "cross" else stack.n_layers))
    felt = tuple(window if window is not None and window < keys - 1 else None for window in windows)
    return felt if any(window is not None for window in felt) else ()


def describe_windows(windows: Windows, causal: bool) -> str:
    near = [layer for layer, window in enumerate(windows) if window is not None]
    if not near:
        return ""
    far = [layer for layer in range(len(windows)) if layer not in near]
    limit = describe_window(windows[near[0]], causal)
    if not far:
        return msg("Here, {limit}; the rest is masked.", limit=limit)
    if len(near) <= len(far):
        return plural(
            "In layer {layers}, {limit}; the rest is masked.",
            "In layers {layers}, {limit}; the rest is masked.",
            len(near),
            layers=listed(near),
            limit=limit,
        )
    return plural(
        "Except in layer {layers}, {limit}; the rest is masked.",
        "Except in layers {layers}, {limit}; the rest is masked.",
        len(far),
        layers=listed(far),
        limit=limit,
    )


def describe_window(window: int | None, causal: bool) -> str:
    """Give a clause that stands alone."""
    if causal:
        return msg("a token sees only {window} tokens back", window=window)
    return msg("a token sees only {window} tokens each way", window=window)
