"""How a head of a model that Headscope trained came by its pattern."""

from ..language import msg
from ..model.catalogue import model_title
from ..model.model import Model
from ..model.origins import TREES, Seeded
from ..model.sites import Head
from ..syntax.training.arcs import RELATIONS


def origin(model: Model, head: Head) -> str:
    """Say how, or nothing for any other model."""
    if not model.origins:
        return ""
    how = model.origins.get(head)
    if how is None:
        return msg("Head {head} was free: nothing in training told it where to look.", head=head)
    if isinstance(how, Seeded):
        return _seeded(head, how.offset)
    if how.teacher != TREES:
        return msg(
            "Head {head} was taught to look where {model}'s head {source} does.",
            head=head,
            model=model_title(how.teacher),
            source=how.source,
        )
    if how.source in RELATIONS:
        return msg("Head {head} was taught to follow one kind of link: {link}.", head=head, link=RELATIONS[how.source])
    return msg("Head {head} was taught to look along the links of trees.", head=head)


def _seeded(head: Head, offset: int) -> str:
    by_offset = {
        -2: msg("Head {head} was seeded: it was set to look two tokens back before training began.", head=head),
        -1: msg("Head {head} was seeded: it was set to look one token back before training began.", head=head),
        1: msg("Head {head} was seeded: it was set to look one token ahead before training began.", head=head),
        2: msg("Head {head} was seeded: it was set to look two tokens ahead before training began.", head=head),
    }
    return by_offset.get(offset) or msg(
        "Head {head} was seeded: it was set to look nearby before training began.", head=head
    )
