"""A chat's further turns, and its template's switches."""

from ..language import joined, msg, msg_in, plural
from ..viz import shorten
from .chosen import SEEDS
from .controls import Button, Choice, Group, Note, Text
from .run import Run
from .setting import Changes
from .view import View

_QUOTED_MESSAGES = 4
_LONGEST_QUOTE = 60
_STATES = {None: msg_in("switch", "default"), True: msg_in("switch", "on"), False: msg_in("switch", "off")}


def _seed_of_turn(view: View, step: int) -> Changes:
    """Each turn draws with a seed of its own. The same random numbers would give much the same answer again."""
    return {View.seed: (view.seed + step) % SEEDS} if view.sample else {}


def reply_box(run: Run, view: View) -> Text | None:
    """A reply takes the place of the message in the sentence box, which joins the earlier turns with its answer."""
    if run.system is None:
        return None
    answer = run.model.tokenizer.decode(run.answer_ids).strip()
    turns = {View.turns: (*view.turns, view.text, answer), **_seed_of_turn(view, 1)}
    return Text(View.text, msg("Reply"), msg("Reply, and press Enter"), 240, turns, value="", labelled=False)


def note_on_turns(run: Run, view: View) -> Note | None:
    if not run.turns:
        return None
    latest = [shorten(" ".join(each.split()), _LONGEST_QUOTE) for each in run.turns[-_QUOTED_MESSAGES:]]
    quotes = [
        msg("You: “{asked}” Model: “{answered}”", asked=asked, answered=answered)
        for asked, answered in zip(latest[::2], latest[1::2], strict=True)
    ]
    message = plural(
        "The model also reads {count} earlier turn: {messages}",
        "The model also reads {count} earlier turns: {messages}",
        len(run.turns) // 2,
        messages=joined(" → ", ["…", *quotes] if len(run.turns) > _QUOTED_MESSAGES else quotes),
    )
    before: Changes = {View.turns: run.turns[:-2], View.text: run.turns[-2], **_seed_of_turn(view, -1)}
    back = Button(msg("Take a turn back"), before, "undo", quiet=True)
    anew = Button(msg("Start a new chat"), {View.turns: (), View.text: ""}, "restart_alt", quiet=True)
    return Note(message, [back, anew])


def switches(run: Run, view: View) -> Group | None:
    template = run.model.tokenizer.chat_template
    if run.system is None or template is None:
        return None

    def choice(name: str) -> Choice:
        others = [each for each in view.template if each[0] != name]
        options = {
            tuple(sorted(others if state is None else [*others, (name, state)])): label
            for state, label in _STATES.items()
        }
        return Choice(View.template, name, options, style="buttons", name=name)

    return Group("template", list(map(choice, template.on_off_switches)))
