"""The example texts that a model is offered."""

import json
from functools import cache
from typing import NamedTuple

from ..analysis.heads import repeated_random_text
from ..model.model import Model
from ..model.native import ASSETS
from ..toys.tasks import task_of
from .controls import Button
from .setting import Changes, declared_in, defaults
from .view import FIRST_SENTENCE, View


class Example(NamedTuple):
    title: str
    settings: dict[str, str] | None  # by their names in links; None: it is made for the model
    needs: frozenset[str] = frozenset()

    def changes(self, model: Model) -> Changes:
        texts = self.settings or {"text": repeated_random_text(model)}
        mask = model.tokenizer.mask_token or ""
        given = {each: texts[each.name].replace("{mask}", mask) for each in declared_in(View) if each.name in texts}
        chat = {View.chat: True} if "chat" in self.needs else {}
        return {**defaults(View.second_text, View.target, View.text_b, View.watch, View.versus), **given, **chat}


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


def two_text_buttons(model: Model) -> list[Button]:
    """Offer the example with a text B that suits the model best, if there is one."""
    having_b = [example for example in examples(model) if "other" in (example.settings or {})]
    best = sorted(having_b, key=lambda example: -len(example.needs))[:1]
    return [Button(f"Try the example “{example.title}”", example.changes(model), "lightbulb") for example in best]


def with_model(view: View, model: Model, name: str) -> View:
    """Move a view to another model, and to that model's own example unless the visitor has typed something."""
    view = view.change({View.model: name})
    own = next((example for example in _examples() if example.needs & {name, _task_trait(model)}), None)
    own = examples(model)[0] if task_of(model.tokenizer) else own
    return view.change(own.changes(model)) if own and view.text == FIRST_SENTENCE else view
