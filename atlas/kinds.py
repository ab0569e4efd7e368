"""The kinds of link between two words, numbered: those that a pattern of tokens makes, then those between classes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..analysis.words import renormalise
from ..language import listed, msg
from ..model.errors import InputError
from .batches import Attended
from .word_classes import CLASSES

_SCORES = ("previous", "next", "self", "duplicate", "induction")
_OFFSETS = (-3, -2, 2, 3)
_BY_TOKEN = (*_SCORES, *_OFFSETS)
_REACHES = ("further", "next", "last")  # "next" and "last" go to the nearest word of the class, after and before
KIND_COUNT = len(_BY_TOKEN) + len(CLASSES) ** 2 * len(_REACHES)


def token_kind(pattern: str | int) -> int:
    """Number the links that a head score's name, or an offset in tokens, stands for."""
    return _BY_TOKEN.index(pattern)


def class_kinds(sources: Sequence[str], target: str, reaches: Sequence[str] = _REACHES) -> tuple[int, ...]:
    """Number the links from words of these classes to other words of the class `target`."""
    for name in *sources, target:
        if name not in CLASSES:
            raise InputError(
                msg("There is no class of words {name!r}. Choose from {classes}.", name=name, classes=listed(CLASSES))
            )
    pairs = (CLASSES.index(source) * len(CLASSES) + CLASSES.index(target) for source in sources)
    return tuple(len(_BY_TOKEN) + pair * len(_REACHES) + _REACHES.index(reach) for pair in pairs for reach in reaches)


def link_kinds(batch: Attended) -> tuple[Tensor, Tensor]:
    """Tell the kinds of every link of a batch: [text, query, key] by class, and [text, query, key, kind] by token.

    A word's link to itself has no class, and gets -1.
    """
    classes = batch.class_members.argmax(-1)
    pairs = classes[:, :, None] * len(CLASSES) + classes[:, None]
    is_next, is_last = batch.nearest_of_class
    by_class = len(_BY_TOKEN) + pairs * len(_REACHES) + is_next + 2 * is_last
    by_class.diagonal(dim1=1, dim2=2).fill_(-1)
    return by_class, _by_token(batch)


def _by_token(batch: Attended) -> Tensor:
    """A link shows a pattern if that leads from every piece of the first word into the second."""
    masks = [batch.targets[name] for name in _SCORES]
    masks += [(batch.offsets == offset).expand_as(masks[0]) for offset in _OFFSETS]
    members = batch.members[:, None]
    into_word = (torch.stack(masks, 1).float() @ members.mT).clamp(max=1)  # [text, kind, token, word]
    shown = (renormalise(members) @ into_word > 0.999).permute(0, 2, 3, 1)
    is_own = torch.eye(shown.shape[1], dtype=torch.bool)[..., None]
    return shown & (is_own == torch.tensor([pattern == "self" for pattern in _BY_TOKEN]))
