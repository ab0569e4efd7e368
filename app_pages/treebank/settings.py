from typing import get_args

from ...language import msg
from ...model.sites import Head
from ...panels import Run, Setting, View, for_many_texts, limits
from ...panels.codecs import FILE, HEAD, TEXT, number_up_to, one_of, whole_number
from ...panels.files import File, shipped
from ...syntax.dependencies import Direction
from ...syntax.survey import usual_direction
from .surveys import Contents, HeadSurvey

_BUNDLED = {"trees": "examples.ptb", "dependencies": "examples.conllu"}


def treebank(view: View) -> File:
    return view[UPLOAD] or shipped(msg("the bundled examples (model-labelled)"), _BUNDLED[view[KIND]])


def direction(run: Run, view: View) -> Direction:
    return view[DIRECTION] or usual_direction(run.model)


def head_survey(run: Run, view: View) -> HeadSurvey:
    if Contents(treebank(view)).result().of_trees:
        return HeadSurvey(run.model, for_many_texts(run), treebank(view), bias=view[BIAS])
    return HeadSurvey(run.model, for_many_texts(run), treebank(view), direction=direction(run, view))


def _has_label(label: str, run: Run, view: View) -> str:
    return limits.unless(label in head_survey(run, view).result().results, msg("this treebank has no such label"))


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
