"""What the model is given to read: examples, a second text, what it writes itself, and a word if it can't read it."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import regex

from ..analysis.heads import repeated_random_text
from ..model.catalogue import CATALOGUE, CHINESE_BERT, model_title
from ..model.model import Model
from ..model.native import ASSETS
from ..toys.recipe import is_toy, read_name
from ..toys.tasks import task_of
from .bench import training_job
from .choices import model_buttons
from .controls import Button, Choice, Prompt, Text
from .run import Run
from .view import FIRST_SENTENCE, View, defaults

_CONTINUATION_TOKENS = 16
_SCRIPTS = {"English": r"\p{Latin}", "Chinese": r"\p{Han}"}


class Note(NamedTuple):
    text: str
    buttons: Sequence[Button] = ()


class Example(NamedTuple):
    title: str
    settings: dict[str, str] | None  # None: it is made for the model
    needs: frozenset[str] = frozenset()

    def changes(self, model: Model) -> dict[str, Any]:
        settings = self.settings or {"text": repeated_random_text(model)}
        mask = model.tokenizer.mask_token or ""
        given = {name: text.replace("{mask}", mask) for name, text in settings.items()}
        return (
            defaults("pair", "target", "other", "watch", "versus")
            | given
            | ({"chat": True} if "chat" in self.needs else {})
        )


@cache
def _examples() -> list[Example]:
    stored = json.loads((ASSETS / "examples.json").read_bytes())
    return [Example(each["title"], each.get("view"), frozenset(each.get("needs", ()))) for each in stored]


def _task_trait(model: Model) -> str:
    task = model.config.task
    return "" if task is None else "score" if len(task.labels) == 1 else task.kind


def examples(model: Model) -> list[Example]:
    if toy := task_of(model.tokenizer):
        return [Example(text, {"text": text}) for text in toy.samples]
    traits = {model.config.architecture, model.name}
    if model.config.language_head and model.tokenizer.mask_token:
        traits.add("mask")
    traits |= {"chat"} if model.inputs.can_chat else set()
    traits = traits - {"decoder", "encoder-decoder"} | {_task_trait(model)} if model.config.task else traits
    return [example for example in _examples() if example.needs <= traits]


def with_model(view: View, model: Model, name: str) -> View:
    """A model that has an example of its own starts on it, unless the visitor has typed something."""
    view = view.change(model=name)
    own = next((example for example in _examples() if example.needs & {name, _task_trait(model)}), None)
    own = examples(model)[0] if task_of(model.tokenizer) else own
    return view.change(**own.changes(model)) if own and view.text == FIRST_SENTENCE else view


def pair_box(run: Run, view: View) -> Text | None:
    if not run.model.config.takes_pair:
        return None
    if (task := run.model.config.task) and task.kind == "answer":
        return Text("pair", "Passage", view.pair, "The text that holds the answer to the question above")
    return Text("pair", "Second sentence", view.pair, "The model reads both sentences as one input")


def target_box(run: Run, view: View) -> Text | None:
    if not run.model.config.writes_target:
        return None
    return Text("target", "Target", view.target, "Leave this empty, and the model writes its own")


def system_box(run: Run, view: View) -> Text | None:
    return (
        None
        if run.system is None
        else Text("system", "System message", view.system, "Leave this empty for the model's own")
    )


def snapshot_slider(run: Run, view: View) -> Choice | None:
    if not is_toy(view.model):
        return None
    recipe, step = read_name(view.model)
    training = run.bench.do(training_job(recipe))
    names = {recipe.name(each.step): str(each.step) for each in training.snapshots}
    return Choice("model", "Training step", names, recipe.name(training.at(step).step), style="slider", width=420)


def continued(run: Run, view: View) -> View:
    """The view once a decoder has written on. The tokens before stay, and so does all that points at them."""
    ids = run.write(_CONTINUATION_TOKENS).ids
    if not ids and run.model.inputs.can_chat:
        raise Prompt(
            "The model ends the text here. It was trained to answer in a chat.",
            Button("Ask it in a chat", {"chat": True}),
        )
    if not ids:
        raise Prompt("The model adds nothing: it ends the text here, or the text is at the token limit.")
    spell, written = run.model.tokenizer.spell, (*view.written, *ids)
    text = view.text.removesuffix(spell(view.written)) + spell(written)
    return view.change(text=text, written=written, token=view.token, key=view.key, block=view.block)


def written_text(run: Run) -> str:
    return run.model.target_tokenizer.spell(run.write().ids).strip()


def note_on_target(run: Run, view: View) -> Note | None:
    if not run.writes_answer:
        return None
    written, text = run.write(), written_text(run)
    count = len(written.ids)
    if written.stop_id is not None:
        return Note(f"The model wrote: “{text}”")
    if len(run.output_encoding) >= run.model.token_limit:
        return Note(f"The model reached the token limit before it finished: “{text}”")
    go_on = Button("Let it go on", {"length": 2 * count}, "edit_note")
    return Note(f"The model was stopped after {count} tokens, before it finished: “{text}”", [go_on])


def note_on_language(run: Run, view: View) -> Note | None:
    """Only a catalogue model's language is known."""
    if run.model.name not in CATALOGUE:
        return None
    title, language, start = model_title(run.model.name), CATALOGUE[run.model.name].language, run.text[:2000]
    letters = len(regex.findall(r"\p{L}", start))
    if 2 * len(regex.findall(_SCRIPTS[language], start)) >= letters:
        return None
    message = f"{title} reads {language}, so what it makes of this text means little."
    if 2 * len(regex.findall(_SCRIPTS["Chinese"], start)) >= letters:
        return Note(f"{message} Chinese BERT fits it.", model_buttons(run, CHINESE_BERT))
    return Note(f"{message} A multilingual model, such as FacebookAI/xlm-roberta-base, fits it.")


def note_on_unread_text(run: Run, view: View) -> Note | None:
    """It is kept for a model that can read it."""
    title = model_title(run.model.name)
    if view.pair.strip() and run.pair is None:
        return Note(
            f"{title} reads one text, so your second sentence is left out.", [Button("Forget it", {"pair": ""})]
        )
    return None


NOTES = (note_on_language, note_on_unread_text, note_on_target)
