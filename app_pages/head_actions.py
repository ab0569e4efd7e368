"""What one more click does, wherever a head has been chosen."""

from typing import NamedTuple

from ..language import msg
from ..model.sites import Head
from ..panels import Changes, Page, View, choosing
from .heads import settings as heads
from .syntax import settings as syntax


class Action(NamedTuple):
    label: str
    short_label: str  # for the explorer's toolbar
    page: str | None = None
    encoder_only: bool = False


ACTIONS = {
    "attention": Action(msg("See its attention"), msg("Attention"), "attention"),
    "profile": Action(msg("See its profile over many texts"), msg("Profile"), "heads", encoder_only=True),
    "arcs": Action(msg("See its arcs on your sentence"), msg("Arcs"), "syntax", encoder_only=True),
    "off": Action(msg("Switch it off"), msg("Switch off")),
    "on": Action(msg("Switch it back on"), msg("Switch on")),
}


def offered(site: str, can_switch: bool = True) -> dict[str, Action]:
    """The actions for a head that is on. For one that is off, "on" takes the place of "off"."""
    left_out = ("on",) if can_switch else ("on", "off")
    return {
        name: each
        for name, each in ACTIONS.items()
        if name not in left_out and (site == "self" or not each.encoder_only)
    }


def changes(action: str, head: Head, page: Page, view: View) -> Changes:
    """Choose a head, and do what the action asks besides."""
    others = tuple(each for each in view.heads_off if each != head)
    besides: dict[str, Changes] = {
        "attention": {View.reading: "weights"} if view.reading == "rollout" else {},  # a rollout has no heads
        "profile": {heads.SECTION: "profile"},
        "arcs": {syntax.SECTION: "arcs"},
        "off": {View.heads_off: (*others, head)},
        "on": {View.heads_off: others},
    }
    return {**choosing(head), **page.on_head(head, view), **besides.get(action, {})}
