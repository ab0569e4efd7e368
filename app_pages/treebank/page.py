from collections.abc import Iterator
from contextlib import suppress

from ...language import CHINESE, msg, msg_in, sentences
from ...model.catalogue import CHINESE_BERT, PARSER_ZH, model_title
from ...model.errors import HeadscopeError
from ...model.scripts import cannot_read, is_written_in, language_of
from ...panels import Button, Choice, Control, Group, Ordinal, Page, Run, Section, Upload, View, choices, declared_in
from ...panels.files import MAX_UPLOAD_MB
from ...syntax.parser import MAX_WORDS, find_parser, require_parser
from ...syntax.penn import MAX_DEPTH
from ...viz import shorten
from . import errors, scores, settings
from .meanings import meaning_of
from .settings import (
    ARCS_HEAD,
    BIAS,
    DIRECTION,
    KIND,
    LABEL,
    OF_HEADS,
    SECTION,
    SENTENCE,
    UPLOAD,
    direction,
    head_survey,
)

_LEAD = msg("Which heads follow the grammar? Every head is scored against sentences whose structure is known.")
_PARSER_LEAD = msg("What does the parser get wrong? Its trees are checked against gold trees, which count as right.")
_SECTIONS = {"parser": msg("The parser's errors"), "heads": msg("The heads' scores")}
_KINDS = {"trees": msg("Phrases"), "dependencies": msg("Subjects, objects and other relations")}
_DIRECTIONS = {"dependent": msg("The dependent"), "head": msg_in("syntax", "Its head"), "later": msg("The later word")}
_LIMITS = msg(
    "UTF-8, up to {size} MB and {depth} brackets deep. Sentences over {words} words are skipped.",
    size=MAX_UPLOAD_MB,
    depth=MAX_DEPTH,
    words=MAX_WORDS,
)


def _prepare(_run: Run, view: View) -> View:
    """A link with one of the heads' settings opens on the heads, and stays there when that setting is undone."""
    if view[SECTION] is None and any(setting in view for setting in OF_HEADS):
        return view.replace({SECTION: "heads"})
    return view


def _can_score_parser(run: Run, view: View) -> bool:
    if not (parser := find_parser(run.model)):
        return False
    with suppress(HeadscopeError):  # the panels say what is wrong with a file
        return parser.derived or not view[UPLOAD] or scores.contents(view).of_trees
    return True


def _sections(run: Run, view: View) -> Iterator[Section]:
    upload = view[UPLOAD]
    controls = [
        Upload(UPLOAD, sentences(msg("Penn trees or CoNLL-U."), _LIMITS), MAX_UPLOAD_MB),
        Button(msg("Use the bundled examples"), {UPLOAD: None}, "undo") if upload else None,
    ]
    label = msg("Treebank: {file}", file=shorten(upload.name, 30)) if upload else msg("Your own treebank")
    has_both = _can_score_parser(run, view)
    section = "heads"
    if has_both:
        section = view[SECTION] or ("heads" if require_parser(run.model).is_probe else "parser")
    tabs = Choice(SECTION, msg("What is scored"), _SECTIONS, section, style="tabs") if has_both else None
    yield Section([Group("treebank-menu", controls, label, "upload_file"), tabs], lead=_lead(run, view, section))
    yield from _better_model(run, view)
    yield from errors.sections() if section == "parser" else _head_sections(view)


def _head_sections(view: View) -> Iterator[Section]:
    kind = None if view[UPLOAD] else Choice(KIND, msg("Kind of structure"), _KINDS, style="buttons")
    yield Section([kind, _label, _way_of_scoring], [scores.summary, scores.best, scores.every_head])
    if not scores.contents(view).of_trees:
        yield Section([_head, _sentence], [scores.arcs])
    yield Section(panels=[scores.labels])


def _lead(run: Run, view: View, section: str) -> str:
    lead = _PARSER_LEAD if section == "parser" else _LEAD
    if view[UPLOAD] or language_of(run.model) != CHINESE:
        return lead
    advice = msg(
        "The bundled sentences are English, and {model} reads Chinese. To score it, upload a Chinese treebank, such as a CoNLL-U file from Universal Dependencies.",
        model=model_title(run.model.name),
    )
    return sentences(lead, advice)


def _better_model(run: Run, view: View) -> Iterator[Section]:
    if not view[UPLOAD]:
        return
    sample = scores.contents(view).sample
    if cannot_read(run.model, sample) and is_written_in(CHINESE, sample, run.model):
        lead = msg("This treebank is in Chinese, which {model} doesn't read.", model=model_title(run.model.name))
        yield Section(choices.model_buttons(PARSER_ZH, CHINESE_BERT), lead=lead)


def _option(label: str, count: int) -> str:
    if meaning := meaning_of(label):
        return msg("{label}: {meaning} ({count:,})", label=label, meaning=meaning, count=count)
    return msg("{label} ({count:,})", label=scores.label_name(label), count=count)


def _label(run: Run, view: View) -> Choice:
    report = head_survey(run, view).result()
    options = {name: _option(name, result.total) for name, result in report.results.items()}
    return Choice(
        LABEL, msg("Phrase label") if report.of_trees else msg("Relation"), options, scores.shown_label(report, view)
    )


def _way_of_scoring(run: Run, view: View) -> Control:
    if scores.contents(view).of_trees:
        return choices.bias_slider(BIAS, view[BIAS])
    return Choice(DIRECTION, msg("Which word looks at the other?"), _DIRECTIONS, direction(run, view), style="buttons")


def _head(run: Run, view: View) -> Choice:
    return Choice(
        ARCS_HEAD, msg("Head"), choices.all_heads(run.model.config, ["self"]), scores.arcs_head(run, view), width=120
    )


def _sentence(run: Run, view: View) -> Ordinal:
    return Ordinal(SENTENCE, msg("Sentence number"), scores.contents(view).sentences, scores.arcs_sentence(view))


PAGE = Page(
    "treebank",
    msg("Treebank"),
    _sections,
    declared_in(settings),
    reads_text=lambda _view: False,
    prepare=_prepare,
    on_head=lambda head, _view: {ARCS_HEAD: head if head.site == "self" else None},
)
