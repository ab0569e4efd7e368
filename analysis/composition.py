"""How much of what each earlier head writes a head reads, by the weights alone (Elhage et al. 2021)."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..language import msg
from ..model.config import Config
from ..model.errors import InputError
from ..model.memory import check_room
from ..model.model import Model
from ..model.sites import SITES, Head, check_head, site_config
from .folding import Folded, centred, folding_bytes, through

PARTS = ("q", "k", "v")
_FALSE_ALARMS = 0.01  # how often chance may lift any of a head's senders over the bar


class Composition(NamedTuple):
    """Chance is what two heads would get if one's output were turned at random, or if both were random."""

    scores: Tensor  # [layer, head], like the other tensors
    chance: float  # as a root mean square
    spreads: Tensor  # the standard deviation of chance, which is larger for heads that use few directions
    above_chance: Tensor


def composition(model: Model, layer: int, head: int, part: str = "k", site: str = "self") -> Tensor:
    """[layer, head]: how much each earlier head feeds this one's queries, keys or values, and 0 for the rest.

    For keys that is ‖OV · QKᵀ‖ / (‖OV‖ ‖QK‖) in the Frobenius norm, with the gain and the centring of every norm folded
    in. Biases, rotary angles and the feed-forward layers between the two are left out.
    """
    return compose(model, Head(layer, head, site), part).scores


def composition_cost(config: Config, layer: int) -> float:
    return 20 * layer * config.n_heads * config.d_model * config.d_head**2  # several thin products, in float64


def why_no_composition(config: Config) -> str:
    if "residual" in config.without:
        return msg("Without residual connections, no head reads another's output directly.")
    return ""


def _check(model: Model, head: Head, part: str) -> None:
    check_head(model.config, head)
    if part not in PARTS:
        raise InputError(f"part must be 'q', 'k' or 'v', not {part!r}.")  # English: only Python names one
    if head.site == "cross":
        raise InputError("Cross-attention reads two stacks. Choose 'self' or 'decoder'.")  # English: as above
    if reason := why_no_composition(model.config):
        raise InputError(reason)
    advice = msg("Use a smaller model, or raise --memory.")
    check_room(folding_bytes(site_config(model.config, head.site)), model.memory, advice)


def compose(model: Model, head: Head, part: str, progress: Callable[[float], object] = lambda _: None) -> Composition:
    _check(model, head, part)
    folded = Folded(model.transformer.stack(SITES[head.site].stack))
    config, norm = folded.config, folded.reading_norm(head.layer)
    reads = _directions_read(folded, head, part)
    squares = torch.zeros(config.n_layers, config.n_heads, dtype=torch.float64)
    focus = torch.zeros_like(squares)
    for layer in range(head.layer):
        between = folded.stream_norms(layer, head.layer)[:-1]  # the last is folded into what reads
        outputs = centred(through(folded.outputs(layer), *between), norm)
        writes = _same_directions(folded.values(layer), outputs)
        squares[layer] = (writes @ reads.T).square().sum((1, 2))
        focus[layer] = _focus(writes)
        progress((layer + 1) / head.layer)
    width = config.d_model - isinstance(norm, nn.LayerNorm)  # centring takes one direction away
    return _against_chance(squares, focus, _focus(reads), width, senders=head.layer * config.n_heads)


def _directions_read(folded: Folded, head: Head, part: str) -> Tensor:
    """[d_head, d_model]: the side of the head's QK or OV matrix that reads the part's input."""
    if part == "v":
        near, far = folded.values(head.layer), folded.outputs(head.layer).mT
    elif part == "q":
        near, far = folded.queries(head.layer), folded.keys(head.layer)
    else:
        near, far = folded.keys(head.layer), folded.queries(head.layer)
    return _same_directions(far[head.head], near[head.head].T)


def _same_directions(tall: Tensor, wide: Tensor) -> Tensor:
    """Stand in for `tall @ wide` with d_head rows, which stretch each direction as it does, scaled to a norm of 1."""
    rows = torch.linalg.qr(tall, mode="r").R @ wide
    return (rows / torch.linalg.matrix_norm(rows, keepdim=True)).nan_to_num()  # a head may be all zeros


def _focus(rows: Tensor) -> Tensor:
    """Sum the fourth powers of the singular values: 1 for one direction, and 1/n for n equal ones."""
    return (rows @ rows.mT).square().sum((-2, -1))


def _against_chance(squares: Tensor, sent: Tensor, read: Tensor, width: int, senders: int) -> Composition:
    """Under a random rotation, a squared score's mean and variance are exact. Its tail is taken as a gamma's."""
    mean = 1 / width
    variance = 2 * (sent - mean).clamp(min=0) * (read - mean).clamp(min=0) / ((width - 1) * (width + 2))
    tail = torch.special.gammaincc(mean**2 / variance, squares * mean / variance)
    above_chance = (squares > mean) & (tail * senders < _FALSE_ALARMS)
    spreads = (variance / mean).sqrt() / 2
    return Composition(squares.sqrt().float(), mean**0.5, spreads.float(), above_chance)
