"""Messages, and whether each catalogue has exactly those that the source makes."""

import copy
import pickle
from string import Formatter

import pytest

from headscope.language import (
    any_of,
    capitalised,
    catalogue,
    extraction,
    in_language,
    languages,
    msg,
    plural,
    sentences,
    translated,
)
from headscope.language.spacing import fill
from headscope.model.errors import InputError
from headscope.model.sites import Head, parse_head
from headscope.viz import shorten

from unmarked import files_for_pages, unmarked_in

TRANSLATED = languages()[1:]


def slots(text):
    return {field[1:] for field in Formatter().parse(text) if field[1] is not None}


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def entries(found):
    return {(each.context, each.id): each for each in found if each.id}


@pytest.fixture(scope="module")
def in_the_source():
    return entries(extraction.template())


def test_the_source_has_no_english_outside_its_messages():
    assert [line for path in files_for_pages() for line in unmarked_in(path)] == []


@pytest.mark.parametrize("line", ['"Type a sentence."', 'f"{n} heads are off"', "f\"{msg('Head')} {n}\""])
def test_unmarked_english_is_found(line, tmp_path, monkeypatch):
    monkeypatch.setattr("unmarked.ROOT", tmp_path)
    (path := tmp_path / "page.py").write_text(f'"""A docstring is fine."""\nfine = msg("So is this.")\nsaid = {line}\n')
    assert [found.split(": ")[0] for found in unmarked_in(path)] == ["page.py:3"]


def test_each_message_is_given_the_slots_that_it_has():
    for each in (each for path in extraction.source_files() for each in extraction.marked_in(path)):
        count = {"count"} if len(forms(each.id)) > 1 else set()
        named = {name for form in forms(each.id) for name, _, _ in slots(form)}
        assert named | count == {given.arg for given in each.call.keywords} | count, (each.path, each.id)


@pytest.mark.parametrize("language", TRANSLATED)
def test_a_catalogue_has_every_message_with_its_slots(language, in_the_source):
    """`make messages` adds the missing ones and drops the stale ones."""
    found = entries(extraction.read_catalogue(catalogue.FOLDER / f"{language}.po"))
    assert list(in_the_source.keys() - found.keys()) == [], "missing"
    assert list(found.keys() - in_the_source.keys()) == [], "stale"
    assert [each.id for each in found.values() if each.fuzzy or not all(forms(each.string))] == [], "untranslated"
    for each in found.values():
        assert slots(forms(each.string)[-1]) == slots(forms(each.id)[-1]), each.id
        assert all(slots(form) <= slots(forms(each.id)[-1]) for form in forms(each.string)), each.id


def test_a_third_language_is_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    extraction.update(path := tmp_path / "pl.po")
    polish = extraction.read_catalogue(path)
    polish["Head"].string = "Głowica"
    polish.add(("{count} head", "{count} heads"), ("{count} głowica", "{count} głowice", "{count} głowic"))
    extraction.write_catalogue(path, polish)
    counts = [plural("{count} head", "{count} heads", count) for count in (1, 3, 5)]
    with in_language("pl"):
        assert list(map(translated, counts)) == ["1 głowica", "3 głowice", "5 głowic"]
        assert (translated(msg("Head")), translated(msg("Layer"))) == ("Głowica", "Layer")


def test_a_message_is_english_until_it_is_drawn():
    error = InputError(msg("Open {model}", model=Head(1, 2, "cross")))
    said = sentences(error.message, capitalised(shorten(any_of([msg("text"), "{x}"]), 40)))
    with in_language("zh"):
        assert (said, f"{said}") == ("Open cross 1.2 Text or {x}",) * 2
        assert translated(said) == translated(copy.deepcopy(said)) == "打开交叉 1.2 文本或{x}"
        assert parse_head(str(Head(1, 2, "cross"))) == (1, 2, "cross")
    assert translated(said) == said
    assert str(pickle.loads(pickle.dumps(error))) == "Open cross 1.2"


def test_the_api_gives_plain_strings(tiny):
    """torch.load and YAML refuse a subclass."""
    trace = tiny("bert").run("A 🙂.", ablate=[(0, 1)])
    with pytest.raises(InputError) as error:
        tiny("bert").run(" ")
    assert "🙂 (unknown)" in trace.tokens
    assert set(map(type, [*trace.tokens, *trace.words, str(trace.experiment), str(error.value)])) == {str}


def test_a_users_text_is_never_translated():
    with in_language("zh"):
        assert translated(msg("Text: {text}", text="Head")) == "文本：Head"


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ("打开 {x} 吧", "中文", "打开中文吧"),
        ("打开{x}吧", "BERT", "打开 BERT 吧"),
        ("共{x:.0%}的", 0.5, "共 50% 的"),
        ("在 {x} 时", "均值（全文）", "在均值（全文）时"),
        ("把 {x} 换掉", "“a”", "把“a”换掉"),
        ("“{x}”和", "a b", "“a b”和"),
        ("“{x}”", "我们 喜欢", "“我们 喜欢”"),
    ],
)
def test_a_slot_in_chinese_gets_the_spaces_that_it_needs(template, value, expected):
    assert fill(template, {"x": value}) == expected


@pytest.mark.parametrize(("locale", "language"), [("zh-CN", "zh"), ("zh-Hant-TW", "zh"), ("fr", "en"), (None, "en")])
def test_a_browser_gets_the_nearest_language(locale, language):
    assert catalogue.nearest_language(locale) == language
