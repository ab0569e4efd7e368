"""What a sentence-embedding model is given: the text behind its prompt, and a second text to compare it with."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import torch

from ..analysis.similarity import text_vector
from ..language import msg, sentences
from ..model.embedding import as_read, kept_tokens
from ..model.errors import HeadscopeError
from ..model.model import Model
from ..scheduling.request import remembered
from ..syntax.parser import find_parser
from ..viz.axes import shorten
from .codecs import FLAG
from .controls import Button, Choice, Group, Note, Text
from .files import MOST_CHARACTERS
from .setting import Changes, Setting
from .view import View

if TYPE_CHECKING:
    from .run import Run

# A masked encoder predicts words, until this makes it compare two texts.
SIMILARITY = Setting("similarity", False, FLAG, resets_with=(View.model,))
NO_PROMPT = "-"
_SEARCHED = "document", "passage", "corpus"  # what the prompt of a query's counterpart may be named


def is_embedding_model(model: Model) -> bool:
    """Tell whether a text's vector is what the model is for: its files say so, or it has no other output."""
    if model.config.task or model.config.decoder:
        return False
    return model.embedder.is_declared or not (model.network.head or find_parser(model))


def is_compared(run: Run) -> bool:
    """Tell whether the second box stands open on every page, and takes the place of the Pair button."""
    return is_embedding_model(run.model) and not run.model.embedder.refusal and _reads_one_text(run)


def _reads_one_text(run: Run) -> bool:
    return run.second_text is None and run.system is None and not run.written


def may_compare(run: Run) -> bool:
    """Tell whether this is a masked encoder, which can be asked for the cosine in place of its own output."""
    config = run.model.config
    is_masked = config.architecture == "encoder" and run.model.network.head is not None and not config.task
    return is_masked and not is_embedding_model(run.model) and _reads_one_text(run)


def compares(run: Run, view: View) -> bool:
    """Tell whether the cosine is the output that is watched."""
    return is_compared(run) or (view[SIMILARITY] and may_compare(run))


def _prompt_options(model: Model) -> dict[str, tuple[str | None, str | None]]:
    """Give the names of the two texts' prompts, by the value of `View.prompt` that chooses them."""
    names = model.embedder.prompts if is_embedding_model(model) else {}
    options: dict[str, tuple[str | None, str | None]] = {NO_PROMPT: (None, None)}
    options |= {name: (name, name) for name in names}
    return options | {f"query,{name}": ("query", name) for name in _SEARCHED if name in names and "query" in names}


def _prompt_choice(view: View, model: Model) -> str:
    options = _prompt_options(model)
    return next(each for each in (view.prompt, model.embedder.default_prompt, NO_PROMPT) if each and each in options)


def prompts_of(view: View, model: Model) -> tuple[str, str]:
    """Give what goes before the first text, and before the second."""
    first, second = (
        model.embedder.prompt(name) if name else "" for name in _prompt_options(model)[_prompt_choice(view, model)]
    )
    return first, second


def _as_read(view: View, model: Model, text: str, which: int) -> str:
    if not text.strip() or view.chat or view.written or not is_embedding_model(model):
        return text
    return as_read(model, text, prompts_of(view, model)[which])


def text_as_read(view: View, model: Model) -> str:
    return _as_read(view, model, view.text, 0)


def prefix_as_read(view: View, model: Model) -> str:
    return as_read(model, "", prompts_of(view, model)[0]) if text_as_read(view, model) != view.text else ""


def text_b_as_read(view: View, model: Model) -> str:
    return _as_read(view, model, view.text_b, 1)


def run_of_b(run: Run, view: View) -> Run:
    """The unchanged model reads text B, as it has read the documents of a search index."""
    return replace(run.unchanged, text=text_b_as_read(view, run.model))


def _prompt_menu(run: Run, view: View) -> Choice | None:
    def title(first: str | None, second: str | None) -> str:
        if first is None:
            return msg("none")
        return first if first == second else msg("{first} for A, {second} for B", first=first, second=second)

    options = {value: title(*names) for value, names in _prompt_options(run.model).items()}
    return Choice(View.prompt, msg("Prompt"), options, _prompt_choice(view, run.model)) if len(options) > 1 else None


def _cosine_button(run: Run, view: View) -> Button | None:
    """Show the cosine on every page, and lead to the one that takes it apart."""
    with suppress(HeadscopeError):  # that page says what is wrong
        runs = run, run_of_b(run, view)
        if not any(each.is_long for each in runs):  # the controls mustn't wait for a long text
            a, b = map(text_vector, (each.trace for each in runs), prompts_of(view, run.model))
            label = msg("Cosine: {cosine:z.3f}", cosine=float(torch.cosine_similarity(a, b, dim=0)))
            return Button(label, {}, "compare_arrows", page="predictions" if is_compared(run) else "why")
    return None


def compared_text_box(run: Run, view: View) -> Group | None:
    if not compares(run, view):
        return None
    box = Text(View.text_b, msg("Text B, to compare with text A above"), msg("Type a second text and press Enter"))
    both = view.text.strip() and view.text_b.strip()
    swapped: Changes = {View.text: view.text_b, View.text_b: view.text, View.cuts: view.cuts}
    swap = Button(msg("Swap A and B"), swapped, "swap_vert", quiet=True, disabled=not both)
    return Group("compared", [box, _prompt_menu, swap, _cosine_button])


def note_on_embedding(run: Run, view: View) -> Note | None:
    """Say where the model doesn't read the texts as they were typed, or as sentence-transformers would."""
    model = run.model
    if is_embedding_model(model) and model.embedder.refusal:
        return Note(model.embedder.refusal)
    if run.second_text and (is_embedding_model(model) or view[SIMILARITY]):
        message = msg("The model reads a pair as one input, so there is no cosine between its two sentences.")
        apart: Changes = {View.text_b: view.second_text, View.second_text: ""}
        return Note(message, [Button(msg("Compare them as two texts"), apart)])
    if not compares(run, view):
        return None
    on_length, buttons = _on_length(run, view)
    said = sentences(_on_prompts(view, model), on_length)
    return Note(said, buttons) if said else None


def _on_prompts(view: View, model: Model) -> str:
    first, second = (shorten(prompt.strip(), 80) for prompt in prompts_of(view, model))
    unknown = ""
    if view.prompt and view.prompt not in _prompt_options(model):
        unknown = msg("This model has no prompt named “{name}”.", name=shorten(view.prompt, 40))
    used = msg("The model reads “{first}” before A, and “{second}” before B.", first=first, second=second)
    if first == second:
        used = msg("The model reads its prompt, “{prompt}”, before each text.", prompt=first) if first else ""
    lowered = msg("It reads the texts in lower case, as its files ask.") if model.embedder.lower_case else ""
    return sentences(unknown, used, lowered)


@remembered
def _within_limit(model: Model, text: str, prompt: str) -> str:
    """Give the part of a text that sentence-transformers would read."""
    encoding = model.tokenizer.encode(as_read(model, text, prompt))
    kept = kept_tokens(encoding, model.embedder)
    spans = [span for at in kept if (span := encoding.pieces[at].span)]
    if len(kept) == len(encoding) or not spans:
        return text
    start, end = (max(at - len(prompt), 0) for at in (spans[0][0], spans[-1][1]))
    return text[start + len(prompt) :] if model.embedder.cuts_start else text[:end]


def _on_length(run: Run, view: View) -> tuple[str, list[Button]]:
    texts = zip((View.text, View.text_b), prompts_of(view, run.model), strict=True)
    cut: Changes = {
        setting: shorter
        for setting, prompt in texts
        if len(view[setting].strip()) > 0 and len(view[setting]) <= MOST_CHARACTERS
        if (shorter := _within_limit(run.model, view[setting], prompt)) != view[setting]
    }
    if not cut:
        return "", []
    most = run.model.embedder.most_tokens
    message = msg(
        "The sentence-transformers library would read only {most} tokens of so long a text. Nothing is cut here, so its cosine would differ.",
        most=most,
    )
    return message, [Button(msg("Cut to {most} tokens", most=most), cut, "content_cut")]
