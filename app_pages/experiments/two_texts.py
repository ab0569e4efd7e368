"""Sentence A, a sentence B of as many tokens, and one output to watch in both."""

from contextlib import suppress
from dataclasses import replace

from ...analysis.sweeps import check_aligned
from ...language import msg
from ...model.embedding import as_read
from ...model.errors import HeadscopeError, InputError
from ...panels import AnyControl, Run, Text, View
from ...panels.embedding import compares, prompts_of
from ...panels.watching import controls as watching
from ...panels.watching.outputs import watched_kind
from ...panels.watching.similarity import cosine_with_a
from ...panels.watching.watched import Watched, lead, watched

TEXT_B = Text(View.text_b, msg("Sentence B, with as many tokens as A"), msg("Change one word of the sentence above"))
ASK_FOR_B = msg("Type sentence B: the same as A, with a word or two changed.")
_NEARER_TO_A = msg(
    "We watch the cosine with the vector that the unchanged model gives A, to see what brings B nearer to it."
)


def watching_controls(run: Run, view: View) -> list[AnyControl]:
    watches = _on_the_difference(run, view)
    if watches == view:
        return [watching.sentence, watching.phrase, watching.WATCHING]
    return [watching.sentence(run, watches), watching.phrase(run, watches), watching.WATCHING]


def what_is_watched(run: Run, view: View) -> str:
    if compares(run, view) and view.text_b.strip():
        return _NEARER_TO_A
    return lead(run, _on_the_difference(run, view)) if view.text_b.strip() else ""


def aligned_runs(run: Run, view: View) -> tuple[Watched, Run]:
    """Give the output that is watched in A, and the run of B."""
    view = _on_the_difference(run, view)
    chosen = (
        Watched(cosine_with_a(run, view), _NEARER_TO_A, is_said=True) if compares(run, view) else watched(run, view)
    )
    source = chosen.output.run
    into = replace(_run_of_b(run, view), going_on=source.going_on)
    check_aligned(source.encodings, into.encodings)
    if source.words and len(source.source.words) != len(into.source.words):
        raise InputError(msg("A phrase is watched by the places of its words, so B needs as many words as A."))
    return chosen, into


def _run_of_b(run: Run, view: View) -> Run:
    if compares(run, view):  # B has A's prompt, so that their tokens line up
        return replace(run, text=as_read(run.model, view.text_b, prompts_of(view, run.model)[0]))
    answered = run.with_fixed_answer()  # both read one answer
    into = replace(answered, text=view.text_b, written=() if run.system is None else answered.written)
    if run.written and run.system is None:  # B goes on as A did, unless the visitor has typed that too
        continuation = run.model.tokenizer.spell(run.written)
        into = replace(into, text=view.text_b.removesuffix(continuation) + continuation, written=run.written)
    if watched_kind(run, view) != "phrase":
        return into
    if len(into.sentences) != len(run.sentences):
        b, a = len(into.sentences), len(run.sentences)
        raise InputError(msg("Patching needs as many sentences in B as in A, not {b} and {a}.", b=b, a=a))
    return into.sentence(view.sentence)


def _on_the_difference(run: Run, view: View) -> View:
    """Until a phrase is chosen, watch the one on which the trees differ most, in the first sentence that differs."""
    with suppress(HeadscopeError):  # the panels say what is wrong with B
        if watched_kind(run, view) == "phrase" and not view.phrase and view.text_b.strip():
            if view.sentence is None:
                pairs = zip(run.sentences, replace(run, text=view.text_b).sentences, strict=False)
                view = view.replace({View.sentence: next((at for at, (a, b) in enumerate(pairs) if a != b), 0)})
            a, b = run.sentence(view.sentence).parse(), _run_of_b(run, view).parse()
            if len(a.words) == len(b.words):
                phrases = *a.tree.brackets, *b.tree.brackets
                phrase = max(phrases, key=lambda each: abs(a.confidence(each) - b.confidence(each)))
                return view.replace({View.phrase: phrase})
    return view
