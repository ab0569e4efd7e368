"""The head atlas against single runs, and its page."""

import csv
import io
import re
from collections import Counter, defaultdict
from functools import cache
from itertools import product

import pytest
import torch

import headscope
from headscope.analysis.maps import attention_maps
from headscope.atlas.batches import Attended
from headscope.atlas.evidence import LEAST_WEIGHT
from headscope.atlas.patterns import describe, headline_examples
from headscope.atlas.promoted import promoted
from headscope.atlas.scan import numbered
from headscope.atlas.search import holding, word_link
from headscope.atlas.word_classes import CLASSES, tagged_as, word_classes
from headscope.language import translated
from headscope.model.native import ASSETS
from headscope.model.sites import Head

from pages import choose, click, go_to, hosting, messages, open_page, panel, panels, saved_rows, widget, words

TEXTS = [
    "The cat sat on the mat, and the dog ran home.",
    "Mary saw John.",
    "She didn't say no when Mary and John went to the lighthouse, and Mary said no!",
    "A dog.",
]
CORPUS = (ASSETS / "corpus.txt").read_text("utf-8").splitlines()
CHINESE_CORPUS = (ASSETS / "corpus-zh.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama", "t5"])
def test_scores_pool_every_token_that_could_show_them(family, tiny):
    model, change = tiny(family), headscope.Experiment([(0, 1)], by="mean")
    target = {"target": ""} if model.config.decoder else {}
    alone = [headscope.head_scores(model.run(text, experiment=change, **target)) for text in TEXTS]
    cases = [headscope.scan(model, [text]).cases for text in TEXTS]
    assert [each["previous"] + 1 for each in cases] == [len(model.inputs.encode(text)) for text in TEXTS]
    together = headscope.scan(model, ["", *TEXTS], experiment=change).scores
    assert list(together) == list(alone[0])
    for name, found in together.items():
        if name == "duplicate":  # it is cut off at 0 only once, at the end
            found, expected = headscope.scan(model, TEXTS[:1], experiment=change).scores[name], alone[0][name]
        else:
            expected = sum(n[name] * s[name] for n, s in zip(cases, alone, strict=True)) / sum(n[name] for n in cases)
        torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_links_are_those_of_single_runs_without_the_parked_weight(family, tiny):
    model, first = tiny(family), int(family == "gpt2")
    atlas, by_class, strongest, pairs = (
        headscope.scan(model, TEXTS),
        torch.zeros(3, len(CLASSES), len(CLASSES)),
        {},
        Counter(),
    )
    for text in TEXTS:
        trace = model.run(text)
        weights = attention_maps(trace, unit="word", hide_special=True, renormalised=False).values[1, 2][first:, first:]
        said, kinds = trace.words[first:], word_classes([trace.words])[0].tolist()[first:]
        strongest[text] = float(weights.max())
        for q, row in enumerate(weights):
            pairs[said[q].lower(), said[row.argmax()].lower()] += int(row.max() >= 0.25)
            for k in set(range(len(row))) - {q}:
                nearest = kinds[k] not in kinds[min(q, k) + 1 : max(q, k)]
                by_class[:, kinds[q], kinds[k]] += row[k] * torch.tensor([1, nearest and k > q, nearest and k < q])
        for example in (*atlas.examples(1, 2), *atlas.examples(1, 2, typical=True)):
            if example.text == text:
                assert example.weight == pytest.approx(float(weights[example.query - first].max()), abs=1e-5)
                assert example.words[example.key].startswith(trace.tokens[example.key_token].strip("␣"))
    assert [each.weight for each in atlas.examples(1, 2)] == pytest.approx(sorted(strongest.values())[::-1], abs=1e-5)
    found = torch.stack([each.values[1, 2] for each in (atlas.classes, atlas.next_of_class, atlas.last_of_class)])
    torch.testing.assert_close(found * atlas.class_words[:, None], by_class, atol=1e-4, rtol=0)
    kept = atlas.links.pairs[atlas.index(1, 2)]
    assert kept
    assert all(pairs[pair] == count for pair, count in kept.items())
    torch.testing.assert_close(
        atlas.distances.values.sum(-1) + atlas.scores["separator"], torch.ones_like(atlas.scores["self"])
    )


def test_the_tagger_reads_any_models_words():
    tagged = word_classes([["She", "quickly", "opened", "the", "two", "doors", "."] * 20, ["Dogs"]])
    expected = ["pronoun", "adverb", "verb", "determiner", "number", "noun", "punctuation"]
    assert [CLASSES[at] for at in tagged[0, -14:-7]] == expected


def test_a_line_follows_the_attention_and_not_the_heads_number(tiny, monkeypatch):
    def planted(lines, encodings, weights, causal):
        length = weights.shape[-1]
        weights[:, 0] = weights[:, -1]
        weights[:, 1] = torch.eye(length).roll(-1, 1) * weights[:, -1].sum(-1, keepdim=True)
        weights[:, 2] = torch.eye(length)[0] * weights[:, -1].sum(-1, keepdim=True)
        return Attended(lines, encodings, weights, causal)

    monkeypatch.setattr("headscope.atlas.batches.Attended", planted)
    atlas = headscope.scan(tiny("bert"), CORPUS[:30])
    assert describe(atlas, 0, 0) == "Head 0.0 has no clear pattern."
    assert describe(atlas, 0, 1).startswith("Head 0.1 looks at the previous token (1.00")
    assert translated(describe(atlas, 0, 1), "zh").startswith("0.1 号头看向前一个词元（1.00")
    assert "mostly rests on the first token or a separator (1.00)" in describe(atlas, 0, 2)
    assert atlas.examples(0, 2) == []
    assert (atlas.classes.values - atlas.by_position)[0, 1, :5].abs().max() < 0.25 < atlas.classes.values[0, 1].max()
    assert "too little text" in describe(headscope.scan(tiny("bert"), ["A dog."]), 0, 1)


def classes_of(example):
    kinds = word_classes([example.words])[0]
    return CLASSES[kinds[example.query]], CLASSES[kinds[example.key]]


def test_links_between_classes_are_the_strongest_of_single_runs(bundled, monkeypatch):
    monkeypatch.setattr("headscope.model.corpus.BATCH_TOKENS", 100)
    monkeypatch.setattr("headscope.atlas.evidence._SPARE_TEXTS", 0)
    texts = CORPUS[:40]
    atlas = headscope.scan(bundled, texts)
    strongest = defaultdict(Counter)
    for text in texts:
        trace = bundled.run(text)
        weights = attention_maps(trace, unit="word", hide_special=True, renormalised=False).values[2, 2]
        kinds = [CLASSES[at] for at in word_classes([trace.words])[0]]
        for query, key in (weights.fill_diagonal_(0) >= LEAST_WEIGHT).nonzero().tolist():
            by_text = strongest[kinds[query], kinds[key]]
            by_text[text] = max(by_text[text], float(weights[query, key]))
    assert max(map(len, strongest.values())) > 8
    for pair in product(CLASSES, CLASSES):
        found = atlas.class_examples(2, 2, *pair)
        expected = [weight for _, weight in strongest[pair].most_common(8)]
        assert [each.weight for each in found] == pytest.approx(expected, abs=1e-4)
        assert [strongest[pair][each.text] for each in found] == pytest.approx(expected, abs=1e-4)
        assert all(classes_of(each) == pair for each in found)
    with pytest.raises(headscope.HeadscopeError, match="no class of words 'nouns'"):
        atlas.class_examples(2, 2, "verb", "nouns")


STORIES = [
    f"Then {who} saw the old dog and the dog saw a red door, so {who} ran home"
    for who in ("she", "he", "they", "we", "I", "you")
] * 4


def keys_of_class(words, wanted):
    return [at for at, kind in enumerate(word_classes([words])[0].tolist()) if CLASSES[kind] == wanted]


def earlier_copies(words, query):
    return [at for at in range(query) if words[at] == words[query]]


def from_class(source, keys):
    return lambda words, query: keys(words, query) if query in keys_of_class(words, source) else []


PATTERNS = {
    "at the previous token": lambda words, query: [query - 1][:query],
    "from each token at itself": lambda words, query: [query],
    "two tokens ahead": lambda words, query: [query + 2] if query + 2 < len(words) else [],
    "at its other copies": earlier_copies,
    "as an induction head does": lambda words, query: [at + 1 for at in earlier_copies(words, query)],
    "at verbs": lambda words, query: [at for at in keys_of_class(words, "verb") if at != query],
    "from pronouns to nouns": from_class("pronoun", lambda words, query: keys_of_class(words, "noun")),
    "from pronouns to the next noun": from_class(
        "pronoun", lambda words, query: [at for at in keys_of_class(words, "noun") if at > query][:1]
    ),
}


@pytest.mark.parametrize("looks", PATTERNS)
def test_the_examples_show_what_the_headline_says(looks, bundled, monkeypatch):
    @cache
    def pattern_for(words):
        """Head 0.0 spreads 0.9 over the pattern's keys. Its strongest link, from the first word, is no part of it."""
        weights = torch.zeros(len(words) + 2, len(words) + 2)
        for query in range(1, len(words)):
            keys = PATTERNS[looks](words, query)
            for key in keys:
                weights[query + 1, key + 1] = 0.9 / len(keys)
        weights[1, 5] = 1
        return weights

    def planted(lines, encodings, weights, causal):
        for row, encoding in enumerate(encodings):
            assert len(encoding) == len(encoding.units)
            weights[row, 0] = pattern_for(tuple(word.label for word in encoding.words))
        return Attended(lines, encodings, weights, causal)

    monkeypatch.setattr("headscope.atlas.batches.Attended", planted)
    atlas = headscope.scan(bundled, STORIES)
    assert looks in describe(atlas, 0, 0)
    assert not re.search("[A-Za-z]", translated(describe(atlas, 0, 0), "zh"))
    assert {(each.query, each.key) for each in atlas.examples(0, 0)} == {(0, 4)}
    examples = headline_examples(atlas, 0, 0)
    assert len(examples) == 8
    for each in examples:
        assert each.key in PATTERNS[looks](each.words, each.query)
        assert (each.query_token, each.key_token) == (each.query + 1, each.key + 1)


def test_without_a_pattern_the_examples_are_the_strongest_links(tiny):
    atlas = headscope.scan(tiny("bert"), ["A dog.", "Mary saw John."])
    assert headline_examples(atlas, 1, 2) == atlas.examples(1, 2) != []


def test_an_atlas_counts_its_examples_and_stops_growing(tiny):
    few, many = (headscope.scan(tiny("bert"), TEXTS * times) for times in (10, 100))
    assert many.evidence.nbytes < 1.1 * few.evidence.nbytes
    assert len(many.evidence._texts) < 200
    assert many.nbytes > many.evidence.nbytes + many.links.nbytes


def test_a_search_by_word_averages_over_the_first_words_places(bundled):
    lines = holding(numbered(TEXTS), "mary", "John")
    found = word_link(bundled, lines, "mary", "John", None, lambda _: None)
    each = []
    for _, text in lines:
        trace = bundled.run(text)
        weights = attention_maps(trace, unit="word", hide_special=True, renormalised=False).values
        each += [weights[..., at, trace.words.index("John")] for at, word in enumerate(trace.words) if word == "Mary"]
    assert found.cases == 3
    torch.testing.assert_close(found.weights, torch.stack(each).mean(0), atol=1e-5, rtol=0)


def test_a_promoted_token_is_one_that_the_head_makes_likelier(tiny, monkeypatch):
    monkeypatch.setattr("headscope.atlas.promoted.LEAST_GAIN", 0)
    model = tiny("gpt2")
    examples = headscope.scan(model, TEXTS).examples(2, 1)  # in the last layer, other places can't matter
    for example, gains in zip(examples, promoted(model, Head(2, 1), examples, headscope.Experiment()), strict=True):
        at = model.inputs.encode(example.text).words[example.query].end - 1
        on, off = (model.run(example.text, ablate=heads).logits[at].softmax(-1) for heads in (None, [(2, 1)]))
        assert gains[0] == (
            model.tokenizer.label(int((on - off).argmax())),
            pytest.approx(float((on - off).max()), abs=1e-5),
        )


def test_the_command_skips_what_it_cant_read(run, tmp_path, bundled):
    (tmp_path / "texts.txt").write_bytes("\r\n".join(["\ufeff" + TEXTS[0], "", "a " * 600, TEXTS[2]]).encode())
    status, out, err = run("scan", tmp_path / "texts.txt")
    assert (status, "Line 3: The text has 602 tokens" in err) == (0, True)
    rows, expected = list(csv.DictReader(io.StringIO(out))), headscope.scan(bundled, TEXTS[::2]).scores
    assert (list(rows[0]), len(rows)) == (["layer", "head", *expected], 48)
    assert float(rows[13]["induction"]) == pytest.approx(float(expected["induction"][1, 5]), abs=1e-5)
    (tmp_path / "texts.txt").write_text("\n")
    assert "no text to scan" in run("scan", tmp_path / "texts.txt")[2]
    with pytest.raises(headscope.HeadscopeError, match="not one string"):
        headscope.scan(bundled, "The cat sat.")


def test_an_example_opens_with_the_weight_that_it_showed():
    with hosting():
        given = {"corpus": "\n".join(CORPUS[:25]), "layer": 1, "head": 0, "reading": "scores", "pair": "Left over."}
        assert "Head 1.0 looks" not in words(open_page("attention", **given))
        app = open_page("heads", **given)
        profile = panel(app, "Head 1.0 looks")
        assert "was seeded" in profile.caption
        app.session_state["session"].change(profile.picks("1"))
        assert profile.title in words(go_to(app, profile.leads_to))
        weight, looking, seen, text = list(saved_rows(profile)[1].values())[:4]
        arithmetic = panel(app, f"Head 1.0: from “{looking}” to “{seen}”")
        assert app.query_params["text"] == text
        assert float(saved_rows(arithmetic)[-1]["value"]) == pytest.approx(float(weight), abs=1e-4)


def test_a_search_leads_to_a_profile_and_ranks_nothing_that_isnt_there():
    with hosting():
        given = {"corpus": "\n".join(CORPUS[:25]), "atlas": "words", "from_word": "the"}
        assert "Type two words" in messages(open_page("heads", **given).info)
        assert [each.figure for each in panels(open_page("heads", **given, to_word="zebra"))] == [None]
        found = panel(open_page("heads", **given, to_word="bridge"), "The heads that look from “the” to “bridge”")
        assert (len(found.figure.heads) > 1, "only 1 word." in found.caption) == (True, True)
        assert "Upload mine.txt again" in messages(open_page("heads", corpus_file="mine.txt").info)


@pytest.mark.parametrize(
    ("cut", "expected"),
    [
        (
            "她 把 一本 书 放在 很 旧 的 箱子 里 。",
            "pronoun preposition measure noun verb adverb adjective particle noun localizer punctuation",
        ),
        ("我 买 了 一 把 雨 伞", "pronoun verb particle number measure noun noun"),
        ("这 条 河 和 30 个 iPhone", "pronoun measure noun conjunction number measure other"),
        ("他们 摇着 尾巴", "pronoun verb noun"),
    ],
)
def test_chinese_words_get_chinese_classes_however_they_are_cut(cut, expected):
    chinese, english = word_classes([cut.split(), ["The", "dog"]]).tolist()
    assert [CLASSES[at] for at in chinese] == expected.split()
    assert [CLASSES[at] for at in english[:2]] == ["determiner", "noun"]


def test_a_text_is_tagged_by_its_script():
    assert {*map(tagged_as, [*CHINESE_CORPUS, "我喜欢Transformer。"])} == {"zh"}
    assert {*map(tagged_as, [*CORPUS, "She said 你好 to me.", "私は学生です。", "", "？"])} == {"en"}
    assert len(set(CHINESE_CORPUS)) == len(CHINESE_CORPUS) > 400
    assert not any(" " in text for text in CHINESE_CORPUS)


@pytest.mark.parametrize(("segment", "pair"), [(True, ("一本", "词典")), (False, ("本", "词"))])
def test_measure_words_are_found_with_and_without_segmenting(segment, pair, checkpoint, monkeypatch):
    monkeypatch.setattr("headscope.atlas.evidence.LEAST_WEIGHT", 0)
    model = headscope.load(checkpoint("bert"), device="cpu", segment=segment)
    atlas = headscope.scan(model, ["她有一本词典。"])
    assert atlas.class_words[CLASSES.index("measure")] == 1
    (example,) = atlas.class_examples(0, 0, "measure", "noun")
    assert example.words[example.query] == pair[0]
    assert example.words[example.key] in (pair[1], "典")


@pytest.fixture
def chinese_model(checkpoint, monkeypatch):
    """A tiny model that the page takes for a Chinese one."""
    monkeypatch.setattr("headscope.app_pages.heads.corpus.language_of", lambda _model: "zh")
    name = str(checkpoint("bert"))
    with hosting(models=[name]):
        yield name


def scanned(**given):
    app = open_page("heads", **given)
    waiting = [each.label for each in app.button if each.label.startswith("Scan")]
    return click(app, waiting[0]) if waiting else app


def test_a_chinese_model_opens_on_chinese(chinese_model):
    app = scanned(model=chinese_model)
    assert panel(app, f"{len(CHINESE_CORPUS)} texts from the built-in Chinese corpus")
    classes = panel(app, "Weight between parts of speech")
    assert ("measure word" in classes.csv().decode(), "determiner" in classes.csv().decode()) == (True, False)
    assert "jieba" in classes.caption
    assert panel(scanned(model=chinese_model, atlas="classes"), "The heads that look from measure words to nouns")
    assert panel(scanned(model=chinese_model, atlas="words"), "Every head").caption.count("“但是” to “虽然”")


def test_the_classes_on_offer_are_those_of_the_corpus():
    english, chinese = "\n".join(CORPUS[:5]), "\n".join(CHINESE_CORPUS[:5])
    with hosting():
        for corpus, given, offered, shown in [
            (english, {}, (True, False), "pronouns to nouns"),
            (english, {"from_class": "measure", "to_class": "particle"}, (True, False), "pronouns to nouns"),
            (chinese, {"from_class": "determiner"}, (False, True), "measure words to nouns"),
            (chinese, {"from_class": "pronoun", "to_class": "verb"}, (False, True), "pronouns to verbs"),
            (f"{english}\n{chinese}", {"to_class": "particle"}, (True, True), "pronouns to particles"),
        ]:
            app = open_page("heads", atlas="classes", corpus=corpus, **given)
            assert tuple(name in widget(app, "From").options for name in ("Determiners", "Measure words")) == offered
            assert panel(app, f"The heads that look from {shown}")


def test_a_link_keeps_a_choice_of_chinese_pronouns():
    with hosting():
        app = open_page("heads", atlas="classes", corpus="\n".join(CHINESE_CORPUS[:5]))
        link = choose(app, "From", "chinese_pronoun").query_params
        link = {name: value if isinstance(value, str) else value[0] for name, value in link.items()}
        assert panel(open_page("heads", **link), "The heads that look from pronouns to nouns")
