from collections.abc import Iterator

from ...analysis.by_hand import CONFIG, LIMIT
from ...language import msg, plural
from ...panels import AnyControl, Button, Choice, Page, PanelMaker, Run, Section, Setting, View, declared_in
from . import settings, sheets
from .settings import EDITS, HEAD, MASK, TOKENS

_LEAD = msg(
    "This is an example with made-up weights, not a trained model. Change any shaded number, to one from −{limit} to {limit}, and everything is worked out again by the code that runs the real models.",
    limit=LIMIT,
)
_CONTROLS: dict[Setting, AnyControl] = {
    TOKENS: Choice(
        TOKENS, msg("Tokens"), {each: plural("{count} token", "{count} tokens", each) for each in (3, 4)}, style="tabs"
    ),
    HEAD: Choice(
        HEAD, msg("Head"), {each: msg("Head {head}", head=each) for each in range(CONFIG.n_heads)}, style="tabs"
    ),
    MASK: Choice(MASK, msg("Mask"), {False: msg("No mask"), True: msg("Causal mask")}, style="tabs"),
    EDITS: lambda _run, view: Button(msg("Reset"), {EDITS: ()}, "undo", disabled=not view[EDITS]),
}
_PANELS: dict[str, PanelMaker] = {
    "hand_projections": sheets.projections,
    "hand_weights": sheets.weights,
    "hand_sum": sheets.weighted_sum,
    "hand_heads": sheets.both_heads,
    "hand_first_norm": sheets.first_norm,
    "hand_feed_forward": sheets.feed_forward,
    "hand_second_norm": sheets.second_norm,
}


def _sections(run: Run, view: View) -> Iterator[Section]:
    yield Section(list(_CONTROLS.values()), list(_PANELS.values()), _LEAD)


PAGE = Page(
    "hand",
    msg("A block by hand"),
    _sections,
    declared_in(settings),
    reads_model=False,
    panels=_PANELS,
    controls=_CONTROLS,
)
