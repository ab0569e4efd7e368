from ...language import msg
from ...model.model import Model
from ...model.sites import Head
from ...panels import Run, Setting, View, limits
from ...panels.codecs import HEAD, TEXT, list_of, number_up_to, one_of, whole_number
from ...syntax.parser import find_parser

RUNNERS_UP = 5
_SECTIONS = {
    "tree": msg("Tree"),
    "runners": msg("Runner-up trees"),
    "layers": msg("Layer by layer"),
    "induced": msg("From attention alone"),
    "arcs": msg("A head's arcs"),
    "gold": msg("Compare with gold"),
}


def _why_not(section: str, model: Model) -> str:
    if section not in ("tree", "runners", "layers"):
        return ""
    if not (parser := find_parser(model)):
        return msg("this model has no parser")
    return limits.unless(section != "layers" or parser.probes, msg("this model's parser has no probe on each layer"))


def sections(run: Run) -> dict[str, str]:
    return {name: title for name, title in _SECTIONS.items() if not _why_not(name, run.model)}


SECTION = Setting[str | None]("syntax", None, one_of(*_SECTIONS), limit=lambda name, run, _: _why_not(name, run.model))
RANK = Setting("rank", 0, whole_number(most=RUNNERS_UP - 1), resets_with=View.phrase.resets_with)
TREE_HEADS = Setting[tuple[Head, ...] | None](
    "tree_heads", None, list_of(HEAD), resets_with=(View.model,), limit=limits.encoder_heads
)
BIAS = Setting[float | None]("bias", None, number_up_to(3), resets_with=(View.model,))
GOLD = Setting("gold", "", TEXT)
