"""A typed word means the token that the model could write at that place."""

import re

import pytest
import transformers as hf

import headscope
from headscope.analysis.spelling import as_typed, spelt_ids

from pages import hosting, open_page, words

GPT2 = "openai-community/gpt2"
# A text, a typed word, and how the text would then go on.
GOING_ON = [
    ("He gave a drink to", "the", " the"),
    ("He gave a drink to", "·s", "s"),
    ("It lasted from 1732 to 17", "3", "3"),
    ("It lasted from 1732 to 17", " 3", " 3"),
    ("It costs 3.", "5", "5"),
    ("Count: 1 2 3", "4", " 4"),
    ("The answer is", "7", " 7"),
    ('She said, "', "The", "The"),
    ('She said, "Go."', "The", " The"),
    ("She said (", "the", "the"),
    ("Is it true?\n", "The", "The"),
    ("It was a well-", "the", "the"),
    ("She didn'", "t", "t"),
    ("It is the dogs'", "cat", " cat"),
    ("It ends in a space ", "the", "the"),
    ("She said,", '"', ' "'),
    ('She said, "Go.', '"', '"'),
    ("The price is", "$", " $"),
    ("The price is $", "5", "5"),
    ("It costs 5 €", "and", " and"),
    ("It was 1990.", "2", " 2"),
    ("10, 20, 30, 40", "50", " 50"),
    ("It cost 1,", "000", "000"),
    ("In the 1990", "s", "s"),
    ("Er sagte „nein“", "and", " and"),
    ("The cat", ",", ","),
    ("The cat", "\n", "\n"),
    ("The cat", r"\n", "\n"),
]


@pytest.mark.parametrize(("text", "typed", "written"), GOING_ON)
def test_a_word_has_a_space_before_it_only_where_one_can_follow(text, typed, written, tiny):
    model = tiny("gpt2")
    encoding = model.inputs.encode(text)
    assert model.tokenizer.spell(spelt_ids(model, typed, encoding, len(encoding) - 1)) == written


@pytest.mark.parametrize(
    ("text", "written"), [("On May 5 <mask>.", " 1"), ("On May 5<mask>.", "1"), ("<mask> dog", "1")]
)
@pytest.mark.pretrained
def test_at_a_mask_the_typed_space_decides(text, written):
    model = headscope.load("FacebookAI/roberta-base")
    encoding = model.inputs.encode(text)
    assert model.tokenizer.spell(spelt_ids(model, "1", encoding, encoding.ids.index(model.inputs.mask_id))) == written


def test_every_token_can_be_typed(tiny):
    model = tiny("gpt2")
    for text in "The cat", "The cat\n":
        encoding = model.inputs.encode(text)
        for token in range(5, model.tokenizer.backend.get_vocab_size()):
            if model.tokenizer.spell([token]).strip().isalnum():
                assert as_typed(model, token, encoding, len(encoding) - 1), token


def test_the_page_says_which_token_it_took(checkpoint):
    folder = str(checkpoint("gpt2"))
    with hosting(models=[folder]):
        joined, spaced = (words(open_page("why", model=folder, text='She said, "', watch=each)) for each in ("s", " s"))
    assert "“s” is read with no space before it, as “·s”" in joined
    assert "“s” is read with a space before it. Type ·s" in spaced


@pytest.mark.pretrained
@pytest.mark.parametrize(
    ("text", "typed", "expected"),
    [
        ("The war lasted from 1732 to 17", "35", -2.565),
        ("The war lasted from 1732 to 17", " 35", -14.121),
        ('She said, "', "I", -1.535),
        ("Is it true?\n", "Yes", -10.076),
    ],
)
def test_gpt2s_log_probabilities(text, typed, expected):
    trace = headscope.load(GPT2).run(text)
    assert headscope.token_measure(trace, typed)(trace) == pytest.approx(expected, abs=2e-3)


@pytest.mark.pretrained
@pytest.mark.parametrize(
    "name",
    [
        GPT2,
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "FacebookAI/roberta-base",
        "google-bert/bert-base-uncased",
        "google-t5/t5-small",
    ],
)
def test_a_word_is_spelt_as_the_tokenizer_cuts_the_whole_text(name):
    model, theirs = headscope.load(name), hf.AutoTokenizer.from_pretrained(name)
    cases = [
        ("", "The", "The"),
        ("She gave it to", "Mary", " Mary"),
        ('She said, "', "I", "I"),
        ("a well-", "known", "known"),
        ("It is", "7", " 7"),
        ("The cat", ",", ","),
    ]
    for text, typed, written in cases:
        before, whole = (theirs(each, add_special_tokens=False).input_ids for each in (text, text + written))
        if model.config.decoder:
            encoding = model.inputs.encode_target(text)
        else:
            encoding = model.inputs.encode(text + (model.tokenizer.mask_token or ("" if text else theirs.bos_token)))
        assert spelt_ids(model, typed, encoding, encoding.open_length - 1) == whole[len(before) :], text


@pytest.mark.pretrained
def test_an_ending_needs_no_dot_where_the_model_expects_one():
    model = headscope.load(GPT2)
    assert headscope.token_measure(model.run("We live in an age of global"), "ization").name == "log P(·ization)"
    with pytest.raises(headscope.HeadscopeError, match="type ·ache"):
        headscope.token_measure(model.run("He has an"), "ache")


def test_nothing_is_said_of_spaces_until_a_token_is_typed(checkpoint):
    folder = str(checkpoint("gpt2"))
    with hosting(models=[folder]):
        said = [words(open_page("why", model=folder, text=text)) for text in ("The cat", "A dog ran", "She saw the")]
    assert any(re.search("is “[^·]", each) for each in said)  # some first choice starts with a space
    assert not any("is read with" in each for each in said)
