from ...language import msg
from ...model.catalogue import canonical
from ...model.model import Model
from ...model.sites import Head
from ...panels import Run, Setting, View, limits
from ...panels.codecs import BRACKET, HEAD, INDEX, TEXT, Codec, list_of, number_up_to, one_of, whole_number
from ...syntax.ambiguity import Rivals
from ...syntax.parser import find_parser

RUNNERS_UP = 5
_BRACKETS = list_of(BRACKET)
_SECTIONS = {
    "tree": msg("Tree"),
    "runners": msg("Runner-up trees"),
    "layers": msg("Layer by layer"),
    "words": msg("Word by word"),
    "induced": msg("From attention alone"),
    "arcs": msg("A head's arcs"),
    "gold": msg("Compare with gold"),
}


def _why_not(section: str, model: Model) -> str:
    if section not in ("tree", "runners", "layers", "words"):
        return ""
    if not (parser := find_parser(model)):
        return msg("this model has no parser")
    return limits.unless(section != "layers" or parser.probes, msg("this model's parser has no probe on each layer"))


def sections(run: Run) -> dict[str, str]:
    return {name: title for name, title in _SECTIONS.items() if not _why_not(name, run.model)}


def _read_rivals(text: str) -> Rivals:
    if text.count(";") > 1:
        raise ValueError(msg("it may list at most {most}", most=2))
    return Rivals(*map(_BRACKETS.read, text.split(";")))


def _write_rivals(rivals: Rivals) -> str:
    return ";".join(_BRACKETS.write(brackets) for brackets in rivals if brackets is not None)


def _rivals_limit(rivals: Rivals, run: Run, view: View) -> str:
    reasons = (limits.phrase(bracket, run, view) for brackets in rivals for bracket in brackets or ())
    return next(filter(None, reasons), "")


# Unlike a phrase, these outlast the model, so that two models can be asked the same question.
_WORDS = tuple(each for each in View.phrase.resets_with if each is not View.model)

SECTION = Setting[str | None]("syntax", None, one_of(*_SECTIONS), limit=lambda name, run, _: _why_not(name, run.model))
RANK = Setting("rank", 0, whole_number(most=RUNNERS_UP - 1), resets_with=View.phrase.resets_with)
RIVALS = Setting[Rivals | None](
    "rivals", None, Codec(_read_rivals, _write_rivals), resets_with=(*_WORDS, View.phrase, RANK), limit=_rivals_limit
)
SURPRISAL_MODEL = Setting("surprisal_model", "", Codec(lambda name: canonical(name.strip())))
MARK_LABEL = Setting("mark_label", "NP", TEXT, in_links=False)
MARK_FIRST = Setting("mark_first", 0, INDEX, resets_with=_WORDS, in_links=False)
MARK_LAST = Setting("mark_last", 1, INDEX, resets_with=_WORDS, in_links=False)
TREE_HEADS = Setting[tuple[Head, ...] | None](
    "tree_heads", None, list_of(HEAD), resets_with=(View.model,), limit=limits.encoder_heads
)
BIAS = Setting[float | None]("bias", None, number_up_to(3), resets_with=(View.model,))
GOLD = Setting("gold", "", TEXT)
