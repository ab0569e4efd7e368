"""What the model writes itself: a continuation, a target or a chat's answer, and the notes that quote it."""

from dataclasses import replace
from itertools import takewhile

from ..language import msg, plural, sentences
from ..model.sampling import GREEDY
from ..viz import shorten
from . import chat
from .chosen import described, is_sampled
from .controls import Button, Note, Prompt
from .inputs import overflows_its_box, own_answer_text
from .run import Run
from .sampling import next_seed
from .setting import Changes
from .steering import continuing, typed_text
from .view import View

_CONTINUATION_TOKENS = 16
_LONGEST_QUOTE = 300
_DRAW_AGAIN = msg("Draw again")


def continued(run: Run, view: View, redrawn: int = 0) -> View:
    """Give the view once a decoder has written on, or has drawn its last `redrawn` tokens anew."""
    kept = max(len(run.written) - redrawn, 0)
    typed, ids = typed_text(run), run.written[:kept]
    sampling = view.sampling if view.sample or redrawn else GREEDY
    start = replace(run, text=typed + run.model.tokenizer.spell(ids), written=ids, sampling=sampling)
    answer = start.write(redrawn or _CONTINUATION_TOKENS)
    if not answer.ids and answer.stop_id is None:
        raise Prompt(
            msg(
                "The model can't add a token, since the text has reached the limit of {token_limit}.",
                token_limit=run.model.token_limit,
            )
        )
    if not answer.ids and is_sampled(sampling):
        raise Prompt(msg("With this seed the model ends the text here, so it adds nothing."))
    if not answer.ids and run.model.inputs.can_chat:
        message = msg("The model ends the text here. It was trained to answer in a chat.")
        raise Prompt(message, Button(msg("Ask it in a chat"), {View.chat: True}))
    if not answer.ids:
        raise Prompt(msg("The model ends the text here, so it adds nothing."))
    ways = *run.ways[:kept], *[sampling] * len(answer.ids)
    return view.change(continuing(run, view, typed, (*ids, *answer.ids), ways))


def _redrawing(view: View, count: int) -> Changes:
    return {View.seed: next_seed(view), View.redrawn: count}


def note_on_continuation(run: Run, view: View) -> Note | None:
    """Quote what was added, where the box is too low to show it or it isn't simply the likeliest."""
    if run.system is not None or not run.written:
        return None
    how, last = described(run.ways), run.ways[-1]
    ignores_sliders = last == GREEDY and view.sampling.reshapes and not view.sampling.is_greedy and not view.sample
    if not how and not ignores_sliders and not overflows_its_box(run):
        return None
    added = run.model.tokenizer.spell(run.written).strip()
    latest = added if len(added) <= _LONGEST_QUOTE else f"…{added[-_LONGEST_QUOTE:]}"
    if None in run.ways:
        quote = msg("Added to your text: “{text}”", text=latest)
    else:
        quote = msg("The model wrote: “{text}”", text=latest)
    stretch = len([*takewhile(lambda way: way == last, reversed(run.ways))])
    buttons = [Button(_DRAW_AGAIN, _redrawing(view, stretch), "casino", quiet=True)] if is_sampled(last) else []
    if ignores_sliders:
        how = sentences(how, msg("It took the likeliest token each time, whatever the temperature, top-k and top-p."))
        drawn: Changes = {View.sample: True, View.redrawn: stretch}
        buttons.append(Button(msg("Draw them at random"), drawn, "casino", quiet=True))
    if how:
        buttons.append(Button(msg("Remove it"), continuing(run, view, typed_text(run), (), ()), "close", quiet=True))
    return Note(sentences(quote, how), buttons)


def note_on_answer(run: Run, view: View) -> Note | None:
    if not run.writes_answer:
        return None
    written, text = run.write(), shorten(own_answer_text(run), _LONGEST_QUOTE)
    buttons = []
    if written.stop_id is not None:
        quote = msg("The model wrote: “{text}”", text=text)
    elif len(run.output_encoding) >= run.model.token_limit:
        quote = msg("The model reached the token limit before it finished: “{text}”", text=text)
    else:
        buttons.append(Button(msg("Let it go on"), {View.length: 2 * len(written.ids)}, "edit_note"))
        quote = plural(
            "The model was stopped after {count} token, before it finished: “{text}”",
            "The model was stopped after {count} tokens, before it finished: “{text}”",
            len(written.ids),
            text=text,
        )
    if is_sampled(run.sampling):
        buttons.append(Button(_DRAW_AGAIN, {View.seed: next_seed(view)}, "casino", quiet=True))
    held = ""
    if run.begun:
        held = plural(
            "{count} token at its start stays fixed.", "{count} tokens at its start stay fixed.", len(run.begun)
        )
        free: Changes = {View.begun: (), View.chosen: (), View.position: None, View.undo: ()}
        buttons.append(Button(msg("Let it write them all"), free, "restart_alt", quiet=True))
    return Note(sentences(quote, described(run.ways), held), buttons)


def note_with_reply(run: Run, view: View) -> Note | None:
    note = note_on_answer(run, view)
    return note and note._replace(buttons=[*note.buttons, *filter(None, [chat.reply_box(run, view)])])


NOTES = chat.note_on_turns, note_on_continuation, note_with_reply
NOTES_ON_A_SLIDE = chat.note_on_turns, note_on_continuation, note_on_answer
