"""How a head of a model that Headscope trained came by its pattern."""

from ..model.catalogue import model_title
from ..model.model import Model
from ..model.origins import TREES, Seeded
from ..model.sites import Head
from ..syntax.training.arcs import RELATIONS

_NEIGHBOURS = {-2: "two tokens back", -1: "one token back", 1: "one token ahead", 2: "two tokens ahead"}


def origin(model: Model, head: Head) -> str:
    """Say how, or nothing for any other model."""
    if not model.origins:
        return ""
    how = model.origins.get(head)
    if how is None:
        return f"Head {head} was free: nothing in training told it where to look."
    if isinstance(how, Seeded):
        return (
            f"Head {head} was seeded: it was set to look {_NEIGHBOURS.get(how.offset, 'nearby')} before training began."
        )
    if how.teacher == TREES:
        return f"Head {head} was taught to look {RELATIONS.get(how.source, 'along the links of trees')}."
    return f"Head {head} was taught to look where {model_title(how.teacher)}'s head {how.source} does."
