"""What the model reads besides the sentence, and a word where it can't read the text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import eq

from ..language import CHINESE, ENGLISH, msg, sentences
from ..model.catalogue import BUNDLED, CHINESE_BERT, PARSER_ZH, model_title
from ..model.errors import HeadscopeError
from ..model.model import Model
from ..model.scripts import is_written_in, language_of
from ..model.segmentation import RUN, runs_in
from ..model.words import spaced_out
from ..scheduling.request import remembered
from ..toys.recipe import is_toy, read_name
from .choices import model_buttons
from .controls import Button, Choice, Note, Text
from .embedding import SIMILARITY, compares, is_compared, note_on_embedding
from .files import MOST_CHARACTERS
from .host import ToyTraining
from .library import note_on_library
from .run import Run
from .view import FIRST_SENTENCE, View

CUT_AUTOMATICALLY = msg("Cut automatically")
SYNTAX = "syntax"  # the page that reads a text a sentence at a time
_FILLS_THE_BOX = 300  # characters
_LONG_READERS = "answerdotai/ModernBERT-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
_LONG_READERS_TOKENS = 8192
_CHARACTERS_PER_TOKEN = 4  # English prose has a little more, for their tokenizers
_LIKE_A_MASK = re.compile(r"[\[【［] ?(?:mask|ｍａｓｋ) ?[\]】］]", re.IGNORECASE)


NoteMaker = Callable[[Run, View], Note | None]


def second_text_box(run: Run, view: View) -> Text | None:
    if not run.model.config.takes_pair or (is_compared(run) and not view.second_text):
        return None
    if (task := run.model.config.task) and task.kind == "answer":
        return Text(View.second_text, msg("Passage"), msg("The text that holds the answer to the question above"))
    return Text(View.second_text, msg("Second sentence"), msg("The model reads both sentences as one input"))


def target_box(run: Run, view: View) -> Text | None:
    box = Text(View.target, msg("Target"), msg("Leave this empty, and the model writes its own"))
    return box if run.model.config.writes_target else None


def system_box(run: Run, view: View) -> Text | None:
    return (
        None
        if run.system is None
        else Text(View.system, msg("System message"), msg("Leave this empty for the model's own"))
    )


def _typed(run: Run, view: View) -> list[str]:
    return [text for text in (run.text, run.second_text, view.text_b, run.system, *run.turns) if text]


def _as_cut(run: Run, texts: Sequence[str]) -> str:
    return "\n".join(_spaced(run.model, run.cuts, text) for text in texts)


@remembered
def _spaced(model: Model, cuts: str, text: str) -> str:
    return spaced_out(text, model.inputs.cutting_as(cuts).tokenizer.word_spans(text))


def _shared_start(first: str, second: str) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def cuts_after_edit(run: Run, view: View, text: str, second_text: str) -> str:
    """Carry the visitor's cuts over to texts in which one stretch is replaced."""
    tokenizer = run.model.inputs.cutting_as(run.cuts).tokenizer

    def carried(old: str, new: str) -> str:
        ends = {end for _, end in tokenizer.word_spans(old)}
        spaced = [character + " " * (at in ends) for at, character in enumerate(old, 1)]
        before = _shared_start(old, new)
        after = _shared_start(old[before:][::-1], new[before:][::-1])
        return " ".join(
            "".join([*spaced[:before], new[before : len(new) - after], *spaced[len(old) - after :]]).split()
        )

    edits = (run.text, text), (run.second_text, second_text), (view.text_b, view.text_b)
    return view.cuts and "\n".join(carried(old, new) for old, new in edits if old)


def cuts_after_writing(run: Run, view: View, text: str) -> str:
    """Keep the visitor's cuts as far as the text stays the same, and cut what is new automatically."""
    same = _shared_start(run.text, text)
    kept = cuts_after_edit(run, view.replace({View.text_b: ""}), text[:same], "")
    return kept and f"{kept} {_as_cut(run, [text[same:]])}".strip()


def _has_other_characters(run: Run, view: View) -> bool:
    """Tell whether the visitor's cuts have a run that none of their texts has."""
    return not runs_in(view.cuts) <= runs_in("\n".join(_typed(run, view)))


def cuts_box(run: Run, view: View) -> Text | None:
    """Show where Chinese was cut into words, and let the visitor move the cuts."""
    if not run.model.tokenizer.segmenter or not any(map(RUN.search, _typed(run, view))):
        return None
    if not run.text.strip() or sum(map(len, _typed(run, view))) > MOST_CHARACTERS:  # the page says why
        return None
    shown = view.cuts if _has_other_characters(run, view) else _as_cut(run, _typed(run, view))
    label = msg("Spaces show where the text is cut into words. Add or remove one, and press Enter.")
    return Text(View.cuts, label, value=shown)


# By the button that opens each.
FURTHER_BOXES = {
    msg("Pair"): second_text_box,
    msg("Target"): target_box,
    msg("System"): system_box,
    msg("Cuts"): cuts_box,
}


def snapshot_slider(run: Run, view: View) -> Choice | None:
    if not is_toy(view.model):
        return None
    recipe, step = read_name(view.model)
    training = ToyTraining(recipe).result()
    names = {recipe.name(each.step): str(each.step) for each in training.snapshots}
    return Choice(
        View.model, msg("Training step"), names, recipe.name(training.at(step).step), style="slider", width=420
    )


def own_answer_text(run: Run) -> str:
    return run.model.target_tokenizer.spell(run.own_answer().ids).strip()


def _note_on_language(run: Run, view: View, for_chinese: str = CHINESE_BERT) -> Note | None:
    """Warn of a text in another script than the model's."""
    language = language_of(run.model)
    if not language or is_written_in(language, run.text, run.model):
        return None
    model = model_title(run.model.name)
    if language == CHINESE:
        message = msg("{model} reads Chinese, so what it makes of this text means little.", model=model)
    else:
        message = msg("{model} reads English, so what it makes of this text means little.", model=model)
    if is_written_in(CHINESE, run.text, run.model):
        advice = msg("{model} fits it.", model=model_title(for_chinese))
        still = {SIMILARITY: True} if compares(run, view) else {}
        buttons = [replace(each, changes={**each.changes, **still}) for each in model_buttons(for_chinese)]
        return Note(sentences(message, advice), buttons, warns=True)
    if is_written_in(ENGLISH, run.text, run.model):
        return Note(message, model_buttons(BUNDLED), warns=True)
    advice = msg("A multilingual model, such as FacebookAI/xlm-roberta-base, fits it.")
    return Note(sentences(message, advice), warns=True)


def _note_for_chinese_readers(run: Run, view: View) -> Note | None:
    """Show a newcomer who reads Chinese the way from the English first sentence."""
    is_opening = view.language == "zh" and view.model == BUNDLED and view.text == FIRST_SENTENCE
    if not is_opening or not (buttons := model_buttons(CHINESE_BERT)):
        return None
    return Note(msg("This model reads English. For sentences in Chinese, open Chinese BERT."), buttons)


def _note_on_cuts(run: Run, view: View) -> Note | None:
    if not view.cuts or not _has_other_characters(run, view):
        return None
    message = msg(
        "Your cuts have other characters than the text, and are left out where they differ. Change only the spaces."
    )
    return Note(message, [Button(CUT_AUTOMATICALLY, {View.cuts: ""})])


def _note_on_mask(run: Run, view: View) -> Note | None:
    """A Chinese input method types 【MASK】 for [MASK]."""
    mask = run.model.tokenizer.mask_token
    typed = [each for each in _LIKE_A_MASK.findall(f"{run.text}\n{run.second_text or ''}") if each != mask]
    if not mask or not typed:
        return None
    message = msg("The model reads “{typed}” as ordinary text. Only {mask} hides a token.", typed=typed[0], mask=mask)
    mended = {each: _LIKE_A_MASK.sub(lambda _: mask, view[each]) for each in (View.text, View.second_text)}
    return Note(message, [Button(msg("Change it to {mask}", mask=mask), {**view.values_of(View.cuts), **mended})])


def _note_on_unread_text(run: Run, view: View) -> Note | None:
    if not view.second_text.strip() or run.second_text is not None:
        return None
    message = msg("{model} reads one text, so your second sentence is left out.", model=model_title(run.model.name))
    return Note(message, [Button(msg("Forget it"), {View.second_text: ""})])


def _note_on_trailing_space(run: Run, view: View) -> Note | None:
    writes_on = run.model.config.causal and run.system is None and not run.written
    if not writes_on or not run.text.endswith(" ") or not run.text.strip():
        return None
    if run.source.labels[run.source.open_length - 1].strip("␣"):  # the tokenizer dropped it
        return None
    message = msg(
        "Your text ends in a space. This model expects a space at the start of the next word, so it predicts badly after one."
    )
    return Note(message, [Button(msg("Remove the space"), {View.text: view.text.rstrip(" ")})])


def overflows_its_box(run: Run) -> bool:
    return len(run.text) + len(run.second_text or "") > _FILLS_THE_BOX


def _note_on_language_of_trees(run: Run, view: View) -> Note | None:
    return _note_on_language(run, view, PARSER_ZH)


def _note_on_length(run: Run, view: View) -> Note | None:
    if not overflows_its_box(run):
        return None
    try:
        count = len(run.prompt)
    except HeadscopeError:  # the page says why, if it needs the whole text
        return None
    return Note(msg("The text has {count:,} tokens, of at most {limit:,}.", count=count, limit=run.model.token_limit))


def _note_on_length_by_sentence(run: Run, view: View) -> Note | None:
    if not overflows_its_box(run) or len(run.text) + len(run.second_text or "") > MOST_CHARACTERS:
        return None
    if len(run.sentences) == 1:
        return None
    message = msg(
        "The text has {count:,} sentences. The model reads each on its own.",
        count=len(run.sentences),
    )
    return Note(message)


def ways_on(run: Run, most_tokens: int | None) -> Note | None:
    """Say what can be done with a text that is too long for a model. `most_tokens` is the server's own limit."""
    model, text = run.model, run.text + (run.second_text or "")
    if len(text) > MOST_CHARACTERS or is_toy(model.name):
        return None
    message = msg("The Syntax page can still read it, a sentence at a time.")
    buttons = [Button(msg("Open Syntax"), {}, "account_tree", page=SYNTAX)]
    limit = min(most_tokens or _LONG_READERS_TOKENS, _LONG_READERS_TOKENS)
    if model.token_limit < limit and len(text) <= _CHARACTERS_PER_TOKEN * limit and is_written_in(ENGLISH, text, model):
        if others := model_buttons(*_LONG_READERS):
            message = sentences(message, msg("Or open a model that reads up to {limit:,} tokens.", limit=limit))
        buttons += others
    return Note(message, buttons)


_NOTES_ON_TYPING = _note_for_chinese_readers, _note_on_cuts, _note_on_mask, _note_on_unread_text
NOTES = (
    _note_on_language,
    note_on_library,
    *_NOTES_ON_TYPING,
    note_on_embedding,
    _note_on_trailing_space,
    _note_on_length,
)
NOTES_ON_A_SLIDE = tuple(note for note in NOTES if note is not _note_on_length)
# For Syntax. None of these runs or encodes the whole text.
NOTES_BY_SENTENCE = _note_on_language_of_trees, note_on_library, *_NOTES_ON_TYPING, _note_on_length_by_sentence
