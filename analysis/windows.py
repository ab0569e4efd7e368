"""Which layers see only a window of a text, and how to say so."""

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
    fewer = min(near, far, key=len)
    layers = f"layer{'s' if len(fewer) > 1 else ''} {', '.join(map(str, fewer))}"
    where = "Here" if not far else f"In {layers}" if fewer is near else f"Except in {layers}"
    return (
        f"{where}, a token sees only {windows[near[0]]} tokens {'back' if causal else 'each way'}; the rest is masked."
    )
