"""Words' effects against Captum, and direct effects against the model's own logits."""

from dataclasses import replace

import pytest
import torch
from captum.attr import FeatureAblation, LayerIntegratedGradients

import headscope
from headscope import figures
from headscope.analysis.attribution import attribution
from headscope.analysis.direct import split

from checkpoints import original
from pages import choose, hosting, messages, open_page, panel, saved_rows, words

TEXT = "The lazy cat didn't jump over dogs."


def by_word(trace, values):
    return torch.stack([values[word.start : word.end].sum() for word in trace.encodings["blocks"].words])


@pytest.mark.parametrize("name", ["bert/text", "roberta/text"])
def test_both_methods_match_captum(name, tiny, checkpoint):
    trace, theirs = tiny(name).run(TEXT), original(name, checkpoint(name))
    measure, ids = headscope.label_measure(trace, "good", "bad"), torch.tensor([trace.token_ids])
    masked, groups = ids.clone(), torch.zeros_like(ids)
    masked[0, 1:-1] = trace.model.tokenizer.backend.token_to_id(trace.model.tokenizer.mask_token)
    for number, word in enumerate(trace.encodings["blocks"].words, 1):
        groups[0, word.start : word.end] = number

    def lead(batch):
        logits = theirs(batch).logits
        return logits[:, 2] - logits[:, 0]

    removed = FeatureAblation(lead).attribute(ids, masked, feature_mask=groups)[0]
    expected = removed[[word.start for word in trace.encodings["blocks"].words]]
    torch.testing.assert_close(headscope.attribute(trace, measure), expected, atol=1e-5, rtol=1e-3)
    faded = LayerIntegratedGradients(lead, theirs.get_input_embeddings()).attribute(ids, masked, n_steps=200)
    expected = by_word(trace, faded[0].sum(-1)).float()
    found = headscope.attribute(trace, measure, "integrated")
    torch.testing.assert_close(found, expected, atol=0.02 * float(expected.abs().max()), rtol=0)


@pytest.mark.parametrize("name", ["gpt2", "t5", "bart/text", None])
def test_integrated_values_sum_to_the_change(name, tiny, bundled):
    experiment = headscope.Experiment(heads=[(0, 1)], by="mean", blocked=[(2, 1)])
    trace = (tiny(name) if name else bundled).run(
        TEXT, target="The dog" if name == "t5" else None, experiment=experiment
    )
    if name is None:
        measure = headscope.phrase_measure(trace, "NP", 0, 3)
    else:
        measure = headscope.label_measure(trace, 0, 1) if "/" in name else headscope.token_measure(trace, 7, 9)
    found = attribution(trace, measure, "integrated")
    assert len(found.values) == len(trace.words)
    assert float(found.values.sum()) == pytest.approx(found.change, rel=0.02, abs=2e-4)
    assert abs(found.change) > 1e-3


def test_integration_ends_where_the_measure_jumps_and_reports_the_gap(tiny):
    trace = tiny("gpt2").run("The cat sat.")
    smooth = headscope.token_measure(trace, 7, 9)
    midway = smooth(trace) - attribution(trace, smooth, "integrated").change / 2
    jumping = replace(smooth, compute=lambda kept: smooth.compute(kept) + 100 * (smooth.compute(kept) > midway))
    assert attribution(trace, jumping, "integrated").gap == pytest.approx(100, abs=0.1)


def test_a_plain_function_is_a_measure_everywhere(tiny):
    trace, other = tiny("gpt2").run("The cat sat."), tiny("gpt2").run("The sat cat.")
    built = headscope.token_measure(trace, 7, 9)

    def plain(each):
        return each.logits[-1, 7] - each.logits[-1, 9] + 0 * each.attention[1, 2, -1, 0]

    for use in (
        lambda measure: headscope.head_effects(trace, measure),
        lambda measure: headscope.patch_heads(other, trace, measure),
        lambda measure: headscope.patch_stream(other, trace, measure),
        lambda measure: headscope.attribute(trace, measure),
        lambda measure: headscope.attribute(trace, measure, "integrated"),
    ):
        torch.testing.assert_close(use(plain), use(built), atol=2e-3, rtol=0)
    with pytest.raises(headscope.HeadscopeError, match="returns a tensor"):
        headscope.attribute(trace, lambda each: float(plain(each).detach()), "integrated")


@pytest.mark.parametrize("name", ["gpt2", "llama", "neox", "t5", "gpt2/text"])
@pytest.mark.parametrize(
    "off", [{}, {"attention_layers": [1]}, {"heads": [(0, 1)], "attention_layers": [1], "by": "mean"}]
)
def test_direct_effects_sum_to_the_lead(name, off, tiny):
    trace = tiny(name).run(
        TEXT, target="The dog" if name == "t5" else None, experiment=headscope.Experiment(**off), keep=[]
    )
    measure = headscope.label_measure(trace, 0, 1) if "/" in name else headscope.token_measure(trace, 7, 9)
    found = split(trace, measure)
    heads = sum(float(each.sum()) for each in found.heads.values())
    assert found.embeddings + heads + float(found.feed_forward.sum()) + found.biases == pytest.approx(
        measure(trace), abs=1e-4
    )
    assert headscope.direct_effects(trace, measure).shape == (3, 4)


def test_a_logit_is_split_as_it_is_or_above_the_average(tiny):
    trace = tiny("t5").run(TEXT, target="The dog")
    logits, measure = trace.logits[-1], headscope.token_measure(trace, 7)
    wholes = [split(trace, measure, centred).whole for centred in (False, True)]
    assert wholes == pytest.approx([float(logits[7]), float(logits[7] - logits.mean())], abs=1e-5)


def test_a_post_norm_model_says_why_it_has_no_split(tiny):
    trace = tiny("bert").run("The [MASK] sat.")
    with pytest.raises(headscope.HeadscopeError, match="normalises the stream"):
        headscope.direct_effects(trace, headscope.token_measure(trace, 7))


def test_each_view_is_one_call(tiny):
    chat, tagged = tiny("chat").chat([{"role": "user", "content": TEXT}], 4), tiny("bert/tokens").run(TEXT)
    measure = headscope.answer_measure(chat)
    assert figures.answer_map(chat).data[0].z.shape == (4, 8)
    assert figures.direct_effects(chat, measure).data[0].z.shape == (3, 4)
    assert "embeddings" in figures.direct_parts(chat, measure).data[0].y[1]
    for drawing in figures.word_effects(chat, measure), figures.attention_alone(chat, measure), figures.surprisal(chat):
        assert "user ▸ " in drawing.svg
    assert "lazy" in figures.output(tagged).svg


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("bert/text", {"watch": "fair", "pair": "A fox."}),
        ("bert/score", {}),
        ("gpt2/tokens", {"versus": "-"}),
        ("bert/answer", {"pair": "The dog ran home.", "watch": "dog ran"}),
        ("t5/answer", {"pair": "The dog ran home."}),
        ("bart/text", {"method": "integrated"}),
        ("gpt2", {"watch": "the lazy dog"}),
        ("t5", {"whole": 1, "length": 3}),
        ("chat", {"chat": 1, "system": "The dog", "whole": 1, "length": 3, "unit": "word", "special": "hidden"}),
    ],
)
def test_every_page_follows_the_chosen_output(name, link, checkpoint):
    given = {"model": checkpoint(name), "text": "The cat sat.", "other": "The sat cat.", "ablate": "1.1", **link}
    with hosting(models=[str(checkpoint(name))]):
        why = open_page("why", **given)
        ((measure, now),) = panel(why, "Which words").facts.items()
        scored = " ".join(row["word"] for row in saved_rows(panel(why, "Which words")))
        assert ("The" in scored, "lazy" in scored, "assistant" in scored) == (True, False, False)
        swept, patched = (open_page("experiments", experiment=section, **given) for section in ("heads", "patch"))
        others = [open_page(page, **given) for page in ("attention", "predictions", "residual", "syntax")]
        others += [open_page("experiments", experiment=section, **given) for section in ("compare", "order")]
    assert [messages(app.error) + messages(app.warning) for app in (why, swept, patched, *others)] == [""] * 9
    facts = panel(swept, "Effect of switching off").facts
    assert {name.lower(): value for name, value in facts.items()} == {f"now: {measure.lower()}": now}
    assert next(iter(panel(patched, "Patching by head").facts.values())) == now
    if "watch" in link:
        assert f"to {now}." in words(others[0])


def test_a_parser_says_which_words_make_a_phrase():
    app = open_page("why", text="The old man saw her.", phrase="NP:0-3")
    assert "average of all tokens" in panel(app, "Which words").caption
    assert "normalises the stream" in words(app)
    assert panel(app, "The heads that matter most").controls
    assert "steps their sum misses it by" in panel(choose(app, "Method", "integrated"), "Which words").caption
