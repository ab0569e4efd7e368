"""Words, sentences and token labels."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tokenize import NLTKWordTokenizer

from headscope.model.sentences import sentence_starts
from headscope.model.words import split_words
from headscope.syntax.parser import as_sentence

from pages import choose, open_page, panels


def words(text):
    return [text[start:end] for start, end in split_words(text)]


@pytest.mark.parametrize(
    "text",
    [
        "She didn't go.",
        "I can't, won't and cannot; we're gonna say it's John's.",
        "Tea (green) costs $3.50, or 10% more than in the U.S. today!",
        "Dr. Smith and Mrs. O'Neil arrived at 10:30 -- late...",
        "The boys' toys weigh 1,200 kg?",
    ],
)
def test_words_agree_with_the_penn_tokenizer(text):
    assert words(text) == NLTKWordTokenizer().tokenize(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She didn’t say “no”.", "She did n’t say “ no ” ."),
        ("a well-known e-mail to a@b.org", "a well - known e-mail to a@b.org"),
        ("see https://example.org/a?b=1.", "see https://example.org/a?b=1 ."),
        ("He did n't go to John 's .", "He did n't go to John 's ."),
        ("我们喜欢", "我 们 喜 欢"),
        ("我们 喜欢。", "我们 喜欢 。"),
        ("cafe\u0301 👩‍🔬", "cafe\u0301 👩‍🔬"),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Lee left.", '"Why?" she asked.', "It cost 3.5 dollars (really.)", "Yes!"],
        ["Lt. Col. Diaz of Fresno, Calif., said the No. 1 worry was fuel."],
        ["Sgt. J. Smith of Acme Inc. met the U.S. Senate on Mar. 5, e.g. at 5 p.m. in St. Louis."],
        ["Prices rose in the U.S.", "Shares fell."],
        ["We left at 5 p.m.", "It was dark."],
        ["She said no.", "It is art.", "Go in."],
        ["J. K. Rowling met Sen. J. D. Lee.", "We need plan B.", "The rest failed."],
        ["i went home.", "then i slept."],
        ["他来了。", "我走了！"],
        ["no stop\n\n", "here\nor here"],
    ],
    ids=lambda sentences: sentences[0][:12],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    spans = split_words(text)
    assert [spans[at][0] for at in sentence_starts(text, spans)] == [text.index(each) for each in sentences]


def test_a_visitor_can_correct_a_split():
    app = open_page("syntax", text="We met the U.S. Marines in town. Yes.", starts="8")
    assert panels(app)[0].provenance.text == "We met the U.S. Marines in town ."
    assert panels(open_page("syntax", text="Go home. Now.", starts=""))[0].provenance.text == "Go home . Now ."
    assert "starts" not in choose(app, "Sentence", "Another text.").query_params


@pytest.mark.parametrize("typed", ["I donʼt co\u00adoperate.", "I don´t cooper\u2060ate."])
def test_a_typesetters_marks_make_no_difference_to_a_parser(typed, bundled, tiny):
    plain = "I don't cooperate."
    assert bundled.inputs.encode(typed).ids == bundled.inputs.encode(plain).ids
    assert tiny("gpt2").inputs.encode_words(words(typed)).ids == tiny("gpt2").inputs.encode_words(words(plain)).ids


def test_a_parser_on_a_pretrained_model_reads_curly_quotes_straight(tiny):
    curly, straight = (as_sentence(tiny("bert").run(text)) for text in ("She said “no”.", 'She said "no".'))
    assert curly.token_ids == straight.token_ids


def test_a_label_keeps_an_accent_that_the_tokenizer_strips(tiny):
    assert "".join(tiny("bert").run("the\u0301 ho\u0308me\u0301").tokens[1:-1]) == "the\u0301ho\u0308me\u0301"


def test_a_word_may_hold_a_space(bundled, tiny):
    for model in bundled, tiny("bert"), tiny("gpt2"):
        given_words = ["in", "New York", "1\u00a01/2", "\u00ad"]
        assert [word.label for word in model.inputs.encode_words(given_words).words] == given_words


@given(st.text(st.characters(exclude_categories=["Cs", "Cc", "Cf", "Cn"]), max_size=40))
def test_splitting_loses_nothing(text):
    assert "".join("".join(words(text)).split()) == "".join(text.split())


@pytest.mark.parametrize("family", [None, "gpt2", "roberta", "bert"])
def test_labels_show_what_was_typed(family, bundled, tiny):
    trace = (tiny(family) if family else bundled).run("café 東京 🙂 naïve")
    assert not any(mark in label for label in trace.tokens for mark in ("Ġ", "▁", "\ufffd", "<0x", "##"))
    assert trace.words == ["café", "東", "京", "🙂", "naïve"]
    expected = ["🙂 (unknown)"] if family == "bert" else [f"🙂 ({part}/4)" for part in "1234"]
    assert [label for label in trace.tokens if "🙂" in label] == expected


def test_typed_special_tokens_are_single_tokens_only_where_the_model_says_so(bundled, tiny):
    trace = tiny("bert").run("The cat? [SEP] The [MASK] sat.")
    assert trace.tokens.count("[SEP]") == 2
    assert "[MASK]" in trace.tokens
    assert "[MASK]" in trace.words
    assert bundled.run("a </s> b").token_ids.count(2) == 1


def test_curly_quotes_read_as_straight_ones_in_the_bundled_model(bundled):
    curly, straight = bundled.run("She didn’t say “no”."), bundled.run('She didn\'t say "no".')
    assert curly.token_ids == straight.token_ids
    assert "“" in curly.tokens


@pytest.mark.parametrize("family", ["gpt2", "bert", "marian"])
@given(text=st.text(max_size=20))
def test_units_cover_every_token_once(family, tiny, text):
    encoding = tiny(family).tokenizer.encode(f"a {text}")
    assert [token for unit in encoding.units for token in range(unit.start, unit.end)] == list(range(len(encoding)))
    assert all(encoding.labels)


def test_given_words_come_back_even_if_the_tokenizer_drops_one(tiny):
    given_words = ["The", "\u200b", "``", "did", "n't", "a-b"]
    assert [word.label for word in tiny("bert").inputs.encode_words(given_words).words] == given_words
