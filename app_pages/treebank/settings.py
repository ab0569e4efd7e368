from typing import get_args

from ...language import msg
from ...model.sites import Head
from ...panels import Run, Setting, View, for_many_texts, limits
from ...panels.codecs import FILE, HEAD, TEXT, number_up_to, one_of, whole_number
from ...panels.files import File, shipped
from ...panels.view import EXPERIMENT
from ...syntax.dependencies import Direction
from ...syntax.error_kinds import KINDS, OTHER
from ...syntax.error_report import EXAMPLES_KEPT, ErrorReport, Example, growing
from ...syntax.parser import find_parser, require_parser
from ...syntax.survey import usual_direction
from .surveys import Contents, HeadSurvey, ParserSurvey

_BUNDLED = {"trees": "examples.ptb", "dependencies": "examples.conllu"}


def treebank(view: View, kind: str | None = None) -> File:
    return view[UPLOAD] or shipped(msg("the bundled examples (model-labelled)"), _BUNDLED[kind or view[KIND]])


def parser_survey(run: Run, view: View) -> ParserSurvey:
    kind = "dependencies" if require_parser(run.model).derived else "trees"
    return ParserSurvey(run.model, for_many_texts(run), treebank(view, kind))


def error_report(run: Run, view: View) -> ErrorReport:
    return parser_survey(run, view).result()


def report_before(run: Run, view: View) -> ErrorReport | None:
    return error_report(run.unchanged, view) if for_many_texts(run) else None


def shown_kind(run: Run, view: View) -> str:
    """Give the chosen kind, or the one that grew most, or else the first that occurs: attachments come first."""
    report, before = error_report(run, view), report_before(run, view)
    wanted = [view[ERROR_KIND], *(growing(before, report) if before else ()), *filter(report.count, KINDS), OTHER]
    return KINDS[KINDS.index(next(filter(None, wanted)))]  # a link's plain string can't be translated


def examples(run: Run, view: View) -> list[Example]:
    return error_report(run, view).examples[shown_kind(run, view)]


def direction(run: Run, view: View) -> Direction:
    return view[DIRECTION] or usual_direction(run.model)


def head_survey(run: Run, view: View) -> HeadSurvey:
    if Contents(treebank(view)).result().of_trees:
        return HeadSurvey(run.model, for_many_texts(run), treebank(view), bias=view[BIAS])
    return HeadSurvey(run.model, for_many_texts(run), treebank(view), direction=direction(run, view))


def _has_label(label: str, run: Run, view: View) -> str:
    return limits.unless(label in head_survey(run, view).result().results, msg("this treebank has no such label"))


def _has_parser(section: str, run: Run, _view: View) -> str:
    return limits.unless(section == "heads" or find_parser(run.model), msg("this model has no parser"))


def _has_example(index: int, run: Run, view: View) -> str:
    return limits.below(index, max(len(examples(run, view)), 1))


SECTION = Setting[str | None]("treebank", None, one_of("parser", "heads"), limit=_has_parser)
UPLOAD = Setting[File | None]("upload", None, FILE, is_subject=True)
KIND = Setting("treebank_kind", "trees", one_of(*_BUNDLED), is_subject=True)
DIRECTION = Setting[Direction | None]("direction", None, one_of(*get_args(Direction)))
BIAS = Setting("survey_bias", 0.0, number_up_to(3))
LABEL = Setting("label", "all", TEXT, resets_with=(UPLOAD, KIND), limit=_has_label)
ARCS_HEAD = Setting[Head | None](
    "treebank_head",
    None,
    HEAD,
    resets_with=(View.model, UPLOAD, KIND, LABEL, DIRECTION),
    limit=lambda head, run, view: limits.encoder_heads([head], run, view),
)
SENTENCE = Setting[int | None](
    "treebank_sentence",
    None,
    whole_number(most=9_999_999),
    resets_with=(UPLOAD, KIND, LABEL),
    limit=lambda index, _run, view: limits.below(index, Contents(treebank(view)).result().sentences),
)
ERROR_KIND = Setting("error_kind", "", one_of("", *KINDS))
EXAMPLE = Setting(
    "error_example",
    0,
    whole_number(most=EXAMPLES_KEPT - 1),
    resets_with=(View.model, UPLOAD, ERROR_KIND, *EXPERIMENT),
    limit=_has_example,
)
OF_HEADS = KIND, DIRECTION, BIAS, LABEL, ARCS_HEAD, SENTENCE
