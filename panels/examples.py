"""The example texts that a model is offered, in the language that it reads."""

import json
import re
import tomllib
from functools import cache
from typing import Any, NamedTuple

from ..analysis.heads import repeated_random_text
from ..language import ENGLISH, msg
from ..model.catalogue import catalogue_language
from ..model.model import Model
from ..model.native import ASSETS
from ..model.scripts import is_written_in
from ..toys.tasks import task_of
from .controls import Button
from .embedding import is_embedding_model
from .setting import Changes, declared_in, defaults
from .view import FIRST_SENTENCE, View

_RANDOM_WORDS = 25
_EMBEDDING = "embedding"
_TITLES = {  # by their kinds in assets/examples.json
    "object": msg("A verb and its object"),
    "relative": msg("A relative clause"),
    "attachment": msg("An ambiguous attachment"),
    "ambiguity": msg("A sentence with two meanings"),
    "pronoun": msg("A pronoun to resolve"),
    "agreement": msg("Agreement at a distance"),
    "measure": msg("A measure word and its noun"),
    "garden": msg("A garden path"),
    "cuts": msg("Two ways to cut it into words"),
    "question": msg("A question"),
    "long": msg("A long sentence"),
    "mask": msg("A masked word"),
    "pair": msg("A sentence pair"),
    "drink": msg("Who gets the drink?"),
    "chat": msg("A question, in a chat"),
    "article": msg("A question about an article, in a chat"),
    "review": msg("A review"),
    "passage": msg("A query and a passage"),
    "names": msg("Names and places"),
    "answer": msg("A question and its passage"),
    "translation": msg("A translation"),
    "paraphrase": msg("The same meaning in other words"),
    "opposite": msg("The opposite meaning in the same words"),
    "unrelated": msg("One word with two meanings"),
    "search": msg("A question and a text that answers it"),
    "repeats": msg("Repeated random tokens, to find induction heads"),
}


class Example(NamedTuple):
    title: str
    settings: dict[str, str] | None  # by their names in links; None: it is made for the model
    needs: frozenset[str] = frozenset()

    @property
    def words(self) -> int:
        return len((self.settings or {}).get("text", "").split())

    def changes(self, model: Model) -> Changes:
        texts = self.settings or {"text": _repeated_text(model)}
        mask = model.tokenizer.mask_token or ""
        given = {each: texts[each.name].replace("{mask}", mask) for each in declared_in(View) if each.name in texts}
        chat = {View.chat: True} if "chat" in self.needs else {}
        return {**defaults(View.second_text, View.target, View.text_b, View.watch, View.versus), **given, **chat}

    def is_untouched_in(self, view: View) -> bool:
        """Whether a view has these texts, with any model's mask token, and no others."""
        if not self.settings:
            return False
        for each in View.text, View.second_text, View.target, View.text_b:
            parts = map(re.escape, self.settings.get(each.name, "").split("{mask}"))
            if not re.fullmatch(r"(?:\[MASK\]|<mask>)".join(parts), view[each]):
                return False
        return True


def _texts(stored: dict[str, Any]) -> dict[str, str] | None:
    if "lesson" not in stored:
        return stored.get("view")
    lesson = tomllib.loads((ASSETS / "lessons" / stored["lesson"]).read_text(encoding="utf-8"))
    return {"text": lesson["settings"]["text"]}


@cache
def _examples() -> dict[str, list[Example]]:
    """By language."""
    stored = json.loads((ASSETS / "examples.json").read_bytes())
    return {
        language: [Example(_TITLES[each["kind"]], _texts(each), frozenset(each.get("needs", ()))) for each in own]
        for language, own in stored.items()
    }


def _repeated_text(model: Model) -> str:
    language = catalogue_language(model.name)
    if language in (None, ENGLISH):
        return repeated_random_text(model, _RANDOM_WORDS)
    drawn = repeated_random_text(model, 4 * _RANDOM_WORDS).split()  # a Chinese vocabulary has English words too
    return " ".join([word for word in drawn if language and is_written_in(language, word, model)][:_RANDOM_WORDS] * 2)


def _task_trait(model: Model) -> str:
    task = model.config.task
    if is_embedding_model(model):
        return "" if model.embedder.refusal else _EMBEDDING
    return "" if task is None else "score" if len(task.labels) == 1 else task.kind


def first_sentence(name: str) -> str:
    """Give the text that a model opens on. It goes by the name, since a link is read before its model is loaded."""
    return (_examples()[catalogue_language(name) or ENGLISH][0].settings or {})["text"]


def examples(model: Model) -> list[Example]:
    if toy := task_of(model.tokenizer):
        return [Example(text, {"text": text}) for text in toy.samples]
    traits: set[str] = {model.config.architecture}
    if model.config.language_head and model.tokenizer.mask_token:
        traits.add("mask")
    traits |= {"chat"} if model.inputs.can_chat else set()
    traits = traits - {"decoder", "encoder-decoder"} | {_task_trait(model)} if model.config.task else traits
    traits = {_EMBEDDING} if _task_trait(model) == _EMBEDDING else traits
    suited = (example for example in _examples()[catalogue_language(model.name) or ENGLISH] if example.needs <= traits)
    fitting = (example for example in suited if example.words <= model.token_limit)
    return sorted(fitting, key=lambda example: _EMBEDDING not in example.needs)


def _try(example: Example, model: Model) -> Button:
    return Button(msg("Try the example “{title}”", title=example.title), example.changes(model), "lightbulb")


def similarity_buttons(model: Model) -> list[Button]:
    """Offer two pairs of texts to compare. A masked encoder gets them too, though its menu doesn't list them."""
    pairs = [each for each in _examples()[catalogue_language(model.name) or ENGLISH] if _EMBEDDING in each.needs]
    return [_try(example, model) for example in pairs[:2]]


def two_text_buttons(model: Model) -> list[Button]:
    """Offer the example with a text B that suits the model best, if there is one."""
    having_b = [example for example in examples(model) if "other" in (example.settings or {})]
    aligned = [example for example in having_b if _EMBEDDING not in example.needs]  # patching needs equal lengths
    return [_try(example, model) for example in sorted(aligned, key=lambda example: -len(example.needs))[:1]]


def with_model(view: View, model: Model, name: str) -> View:
    """Move a view to another model, and to that model's own example unless the visitor has typed something."""
    offered = examples(model)
    own = next((example for example in offered if _task_trait(model) in example.needs), None)
    is_toy = task_of(model.tokenizer) is not None
    language = ENGLISH if is_toy else catalogue_language(name)  # a model of unknown language may read either
    foreign = (example for other, each in _examples().items() if language not in (None, other) for example in each)
    moved = view.change({View.model: name})
    if any(example.is_untouched_in(view) for example in foreign) or ((own or is_toy) and view.text == FIRST_SENTENCE):
        return moved.change((own or offered[0]).changes(model))
    return moved
