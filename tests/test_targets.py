"""An encoder-decoder's rows of attention belong to what they write, and its columns to what was read."""

import pytest
import torch

import headscope
from headscope.analysis.compare import align
from headscope.analysis.heads import head_score, strongest_link
from headscope.analysis.maps import attention_maps
from headscope.analysis.pair import explain_merging
from headscope.analysis.ticks import tick_at

SOURCE = "The cat sat on the mat."
TARGET = "Mary galumphed home unquestionably"
SHORT_WORDS = "The cat and the dog ran the dog ran home"
SITES = ["cross", "decoder"]


def planted(model, keys, target=TARGET):
    """A trace whose decoder's head 0.0 gives all of row i's weight to token `keys(i)`."""

    def plant(pattern, hook):
        pattern[0, 0] = torch.eye(pattern.shape[-1])[keys(torch.arange(pattern.shape[-2]))]

    return model.run(SOURCE, target=target, hooks=[("decoder.0.attn.hook_pattern", plant)])


@pytest.mark.parametrize("family", ["t5", "bart"])
@pytest.mark.parametrize("site", SITES)
def test_a_words_row_is_the_mean_of_the_rows_that_write_it(family, site, tiny):
    trace = tiny(family).run(SOURCE, target=TARGET)
    maps = attention_maps(trace, site=site, unit="word")
    words = trace.encodings["decoder"].words
    assert max(word.end - word.start for word in words) > 1
    assert [tick.label for tick in maps.queries][-5:] == [*TARGET.split(), "</s>"]
    for word in words:
        row = tick_at(maps.queries, word.start - 1)
        assert maps.queries[row].title == word.label
        for column, key in enumerate(maps.keys):
            pieces = trace.weights(site)[..., word.start - 1 : word.end - 1, key.start : key.end]
            torch.testing.assert_close(maps.values[..., row, column], pieces.sum(-1).mean(-1))
            assert maps.masked(0)[row, column] == (site == "decoder" and key.start > word.end - 2)
            explained = explain_merging(
                trace.pattern(1, 1, site)[maps.queries[row].start : maps.queries[row].end], maps, column
            )
            assert explained.value == pytest.approx(float(maps.values[1, 1, row, column]), abs=1e-6)


@pytest.mark.parametrize("family", ["t5", "bart"])
@pytest.mark.parametrize("site", SITES)
@pytest.mark.parametrize("unit", ["piece", "word"])
def test_hiding_special_tokens_keeps_the_rows_that_write_words(family, site, unit, tiny):
    trace = tiny(family).run(SOURCE, target=TARGET)
    maps = attention_maps(trace, site=site, unit=unit, hide_special=True)
    words = trace.encodings["decoder"].words
    assert (maps.queries[0].start, maps.queries[-1].end) == (words[0].start - 1, words[-1].end - 1)
    assert not any(tick.special for tick in maps.keys)
    assert maps.values.isfinite().all()


def test_the_first_row_says_why_it_is_empty_without_the_start_token(tiny):
    trace = tiny("t5").run(SOURCE, target=TARGET)
    maps = attention_maps(trace, site="decoder", hide_special=True)
    assert maps.masked(0)[0].all()
    assert "first row is empty" in maps.note
    torch.testing.assert_close(maps.values[..., 1:, :].sum(-1).mean(), torch.tensor(1.0))
    rollout = attention_maps(trace, site="decoder", reading="rollout", hide_special=True)
    assert rollout.sight(0) == "a token can't see later ones"


@pytest.mark.parametrize("unit", ["piece", "word"])
@pytest.mark.parametrize("hide_special", [False, True])
@pytest.mark.parametrize(("name", "back"), [("self", 0), ("previous", 1), ("duplicate", 3), ("induction", 2)])
def test_a_decoders_scores_count_from_the_token_that_a_row_reads(name, back, hide_special, unit, tiny):
    trace = planted(tiny("t5"), lambda rows: (rows - back).clamp(min=0), SHORT_WORDS)
    maps = attention_maps(trace, site="decoder", unit=unit, hide_special=hide_special)
    assert all(tick.end - tick.start == 1 for tick in maps.keys)
    assert head_score(trace, maps, name)[0, 0] == pytest.approx(1)
    if name == "self":
        assert head_score(trace, maps, "distance")[0, 0] == 0


def test_the_strongest_link_may_write_the_first_word(tiny):
    def sharpest_first(pattern, hook):
        pattern[0, 0] = 1 / pattern.shape[-1]
        pattern[0, 0, 1] = torch.eye(pattern.shape[-1])[2]

    trace = tiny("t5").run(SOURCE, target="Mary ran", hooks=[("decoder.0.cross_attn.hook_pattern", sharpest_first)])
    maps = attention_maps(trace, site="cross")
    assert trace.encodings["decoder"].words[0].start == 2
    assert strongest_link(maps, 0, 0) == (1, 2)


def test_a_row_that_reads_its_own_word_is_no_link(tiny):
    trace = planted(tiny("t5"), lambda rows: rows)
    maps = attention_maps(trace, site="decoder", unit="word", hide_special=True)
    row, column = strongest_link(maps, 0, 0)
    assert maps.keys[column].end <= maps.queries[row].start


def test_two_targets_align_by_what_their_rows_write(tiny):
    first, second = (
        attention_maps(tiny("t5").run(SOURCE, target=target), site="cross")
        for target in ("The dog ran home", "The dog ran the cat home")
    )
    written = [(first.queries[a].title, second.queries[b].title) for a, b in align(first.queries, second.queries)]
    assert written[-2:] == [("home", "home"), ("</s>", "</s>")]


def test_the_last_row_of_an_unfinished_target_writes_no_word(tiny):
    with pytest.warns(UserWarning, match="hadn't finished") as warned:
        trace = tiny("t5").run(SOURCE)
    assert warned[0].filename == __file__
    last = attention_maps(trace, site="cross", unit="word").queries[-1]
    assert (last.title, last.special, last.end) == ("…", True, len(trace.target_tokens))


def test_a_classifiers_decoder_writes_nothing(tiny):
    maps = attention_maps(tiny("bart/text").run(SOURCE), site="decoder", unit="word")
    assert maps.queries == maps.keys
    assert not maps.rows_write


@pytest.mark.pretrained
def test_t5_looks_at_the_book_while_it_writes_buch():
    model = headscope.load("google-t5/t5-small", device="cpu")
    trace = model.run("translate English to German: I have read the red book.")
    maps = attention_maps(trace, site="cross", unit="word")
    row = [tick.label for tick in maps.queries].index("Buch")
    column = [tick.label for tick in maps.keys].index("book")
    assert float(maps.values[4, 5, row, column]) == pytest.approx(0.9721, abs=1e-4)
    hidden = attention_maps(trace, site="cross", unit="word", hide_special=True)
    assert [tick.title for tick in hidden.queries] == ["Ich", "habe", "das", "rote", "Buch", "gelesen", "."]
