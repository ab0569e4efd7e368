"""The controls that choose the output."""

from ...analysis.outputs import likeliest_spans, span_text, task_of
from ...analysis.predictions import is_hidden_alone, predicted_positions, with_mask
from ...analysis.ticks import ticks
from ...language import msg, msg_in, sentences
from ...model.segmentation import is_unspaced
from ...viz import shorten
from .. import choices
from ..controls import Button, Choice, Control, Group, Text
from ..embedding import SIMILARITY, may_compare
from ..inputs import cuts_after_edit
from ..run import Run
from ..setting import Changes
from ..view import View
from . import outputs
from .outputs import kind, watched_kind
from .watched import (
    NO_RIVAL,
    chosen_phrase,
    phrase_name,
    watched_classes,
    watched_position,
    watches_answer,
)


def language_position(run: Run, view: View, at: int) -> Group:
    """Choose where the language head is read, and offer to hide the word there."""
    causal = run.model.config.output.causal
    label = msg("Predict after") if causal else msg("Predict at")
    axis = ticks(run.output_encoding)
    wanted = [*run.asked_positions, *range(len(axis) - len(run.answer_ids) - 1, len(axis))]
    choice = choices.token_choice(View.position, label, axis, at, wanted)
    return Group("position", [choice, None if causal or at in run.asked_positions else _hide(run, view, at)])


def _hide(run: Run, view: View, at: int) -> Button | None:
    mask = run.model.tokenizer.mask_token
    masked = mask and with_mask([run.text, run.second_text or ""], run.source, at, mask)
    if not masked:
        return None
    text, second = masked
    masks = predicted_positions(run.model, run.model.tokenizer.encode(text, second or None))
    new_mask = masks[sum(each < at for each in run.asked_positions)]
    label = msg("Hide this token") if is_hidden_alone(run.source, at) else msg("Hide this word")
    cuts = cuts_after_edit(run, view, text, second)
    changes: Changes = {View.text: text, View.second_text: second, View.cuts: cuts, View.position: new_mask}
    return Button(label, changes, "visibility_off")


def nothing_hidden(run: Run) -> str:
    if run.asked_positions:
        return ""
    mask = run.model.tokenizer.mask_token
    return sentences(
        msg(
            "This model guesses hidden words, and here it can see them all. Hide one, or type {mask} in its place.",
            mask=mask,
        ),
        _size_of_mask(run),
    )


def _size_of_mask(run: Run) -> str:
    if not is_unspaced(run.text):
        return ""
    mask = run.model.tokenizer.mask_token
    return msg("Each {mask} hides one token, which in Chinese is often one character.", mask=mask)


def sentence(run: Run, view: View) -> Choice | None:
    return choices.sentence_choice(run, view.sentence or 0) if watched_kind(run, view) == "phrase" else None


def phrase(run: Run, view: View) -> Choice | None:
    if watched_kind(run, view) != "phrase":
        return None
    index = view.sentence or 0
    alone = run.sentence(index)
    chosen = chosen_phrase(alone, view)
    options = {each: phrase_name(alone, each) for each in (*alone.parse().tree.brackets, chosen)}
    return Choice(View.phrase, msg("Watch the phrase"), options, chosen, width=380, also={View.sentence: index})


def whole(run: Run, view: View) -> Choice | None:
    options = {True: msg("The whole answer"), False: msg("One token")}
    return (
        Choice(View.whole, msg("Watch"), options, watches_answer(run, view), style="tabs") if run.answer_ids else None
    )


def similarity(run: Run, view: View) -> Button | None:
    """Lead from a masked encoder's own output to the cosine of two texts, and back."""
    if not may_compare(run):
        return None
    if view[SIMILARITY]:
        return Button(msg("Back to the model's own output"), {SIMILARITY: False}, "undo", quiet=True)
    return Button(msg("Compare two texts"), {SIMILARITY: True}, "compare_arrows", quiet=True)


def _watches_token(run: Run, view: View) -> bool:
    return watched_kind(run, view) == "token" and not watches_answer(run, view)


def _position(run: Run, view: View) -> Control | None:
    if (at := outputs.tagged_position(run, view)) is not None:
        return choices.token_choice(View.position, msg("The tag of"), ticks(run.source), at)
    return language_position(run, view, watched_position(run, view)) if _watches_token(run, view) else None


def watch(run: Run, view: View) -> Control | None:
    if kind(run) in ("text", "tokens") and len(labels := task_of(run.trace).labels) > 1:
        options = {name: name for name in labels}
        return Choice(View.watch, msg("Watch the class"), options, watched_classes(run, view)[0], width=175)
    if kind(run) == "answer" and run.second_text:
        return Text(View.watch, msg("Watch the answer"), span_text(run.trace, *likeliest_spans(run.trace)[0][:2]), 240)
    if _watches_token(run, view):
        return Text(
            View.watch, msg("Watch the token"), outputs.likeliest_tokens(run, watched_position(run, view))[0].token, 150
        )
    return None


def versus(run: Run, view: View) -> Control | None:
    if kind(run) in ("text", "tokens") and len(labels := task_of(run.trace).labels) > 1:
        label, rival = watched_classes(run, view)
        options = {name: name for name in labels if name != label} | {NO_RIVAL: msg_in("rival", "nothing")}
        return Choice(View.versus, msg_in("rival", "Against"), options, rival or NO_RIVAL, width=175)
    return Text(View.versus, msg("Minus the token"), msg("optional"), 150) if _watches_token(run, view) else None


def watch_again(old: View) -> Button | None:
    """Offer to watch in a new text what was watched in the old one."""
    watched, rival = shorten(old.watch.strip()), shorten(old.versus.strip())
    if not watched:
        return None
    label = msg("Watch “{watched}” again", watched=watched)
    if rival not in ("", NO_RIVAL):
        label = msg("Watch “{watched}” minus “{rival}” again", watched=watched, rival=rival)
    return Button(label, old.values_of(View.watch, View.versus), "undo", quiet=True)


WATCHING = Group("watching", [sentence, phrase, whole, _position, watch, versus, similarity])
