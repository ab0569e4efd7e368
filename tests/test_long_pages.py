"""The pages besides Attention, Why and Syntax on a long text, and work over many texts."""

import json
from dataclasses import replace
from functools import cache

import pytest
import torch

from headscope.analysis.compare import align, joint_bands
from headscope.analysis.direct import split
from headscope.analysis.measures import token_measure
from headscope.analysis.readings import hooks_written, projected_norms
from headscope.analysis.residual import sub_layer_norms
from headscope.analysis.sweeps import patch_heads
from headscope.analysis.ticks import Tick
from headscope.atlas.batches import read_all
from headscope.model.costs import is_long
from headscope.model.errors import TooLongError
from headscope.model.trace import Trace
from headscope.pairs.questions import after_start
from headscope.panels.wire import panel_json
from headscope.syntax.corpus import process
from headscope.viz.steps import block_steps

from haystack import haystack
from pages import choose, hosting, messages, open_page, panel, panels, saved_rows, words

MODELS = {
    "decoder": ("long", {}),
    "chat": ("long", {"chat": 1, "length": 3}),
    "encoder": ("long-encoder", {}),
    "tagger": ("t5/tokens", {}),
    "answer": ("t5/answer", {"pair": "The dog ran home."}),
    "source": ("t5", {"target": "The dog ran"}),
    "cross": ("t5", {"target": "The dog ran", "site": "cross"}),
}
VIEWS = [
    ("positions", {}),
    ("positions", {"positions": "sandbox"}),
    *(("residual", {"residual": section}) for section in ("norms", "writes", "cosines")),
    *(("model", {"inspect": part}) for part in ("embeddings", "tokens", "positions", "input", "final", "output")),
    ("predictions", {}),
    ("predictions", {"ablate": "0.1", "watch": "dog"}),
    *(("experiments", {"experiment": tab}) for tab in ("heads", "order")),
    ("experiments", {"experiment": "compare", "other": "A short text. It has two sentences."}),
    ("experiments", {"experiment": "compare", "ablate": "0.1", "unit": "paragraph", "special": "renormalised"}),
]
MOST_BYTES = 500_000
MOST_OPTIONS = 600


@cache
def text_of(model, tokens):
    sample = haystack(0, 200).text
    return haystack(0, tokens * 200 // len(model.tokenizer.encode(sample))).text


@pytest.fixture
def no_whole_weights(monkeypatch):
    def weights(trace, site="self", weights=Trace.weights):
        assert not is_long(*trace.shape(site))
        return weights(trace, site)

    monkeypatch.setattr(Trace, "weights", weights)


@pytest.mark.parametrize("kind", MODELS)
def test_every_view_of_a_long_text_is_small(kind, checkpoint, tiny, no_whole_weights):
    family, link = MODELS[kind]
    model, folder = tiny(family), str(checkpoint(family))
    text = text_of(model, 1500)
    steps = block_steps(model, "decoder" if kind == "cross" else "blocks", 1)
    views = [*VIEWS, *(("model", {"inspect": "block", "step": step.name}) for step in steps)]
    views.append(("experiments", {"experiment": "patch", "other": text, "part": "v"}))
    with hosting("--memory=1237MB", models=[folder]):
        for page, more in views:
            app = open_page(page, model=folder, text=text, layer=1, head=1, **link, **more)
            assert not app.error, (page, more, messages(app.error))
            assert panels(app) or "waits for you" in messages(app.info), (page, more)
            assert sum(len(json.dumps(panel_json(each))) for each in panels(app)) < MOST_BYTES, (page, more)
            assert all(len(each.options) < MOST_OPTIONS for each in app.selectbox), (page, more)


def test_the_window_shows_those_tokens_under_their_own_numbers(checkpoint, tiny):
    model, folder = tiny("long"), str(checkpoint("long"))
    text = text_of(model, 700)
    trace = model.run(text)
    with hosting(models=[folder]):
        app = choose(open_page("residual", model=folder, text=text), "Tokens shown", 128)
        shown = panel(app, "Norm of the stream")
        torch.testing.assert_close(shown.figure.values, trace.residual_norms[:, 128:192])
        assert saved_rows(shown)[0]["token number"] == "128" and "128 to 191" in shown.caption
        app = open_page("model", model=folder, text=text, inspect="input", token=200)
        shown = panel(app, "The first block's input")
        torch.testing.assert_close(shown.figure.values, trace["blocks.0.hook_resid_pre"][192:256])
        app = open_page("model", model=folder, text=text, inspect="embeddings", window=200)
        torch.testing.assert_close(panel(app, "Each token's row").figure.values, trace["hook_embed"][192:256])


def test_the_banner_of_a_long_text_gives_the_true_change(checkpoint, tiny):
    model, folder = tiny("long"), str(checkpoint("long"))
    text = text_of(model, 700)
    before, after = (token_measure(each, "dog")(each) for each in (model.run(text), model.run(text, ablate=[(0, 1)])))
    with hosting(models=[folder]):
        app = open_page("residual", model=folder, text=text, ablate="0.1", watch="dog")
    assert f"from {before:.3f} to {after:.3f}" in words(app)


def test_a_layer_at_a_time_gives_the_numbers_of_all_at_once(tiny):
    model = tiny("long")
    text = text_of(model, 700)
    trace, whole = model.run(text, keep=[]), model.run(text, keep=hooks_written(model, "blocks"))
    norms = sub_layer_norms(trace, "blocks", "out")
    torch.testing.assert_close(norms["self"], projected_norms(whole, "z"))
    torch.testing.assert_close(norms["mlp"][1], whole["blocks.1.hook_mlp_out"].norm(dim=-1))
    measure = token_measure(trace, "dog")
    parts = split(trace, measure)
    total = parts.embeddings + parts.heads["self"].sum() + parts.feed_forward.sum() + parts.biases
    assert float(total) == pytest.approx(parts.whole, abs=1e-3)

    changed = text[:-1] + "!"
    other = model.run(changed, keep=[])

    def copy(z, _hook):
        z[0, :, 2] = whole["blocks.1.attn.hook_z"][:, 2]

    patched = model.run(changed, hooks=[("blocks.1.attn.hook_z", copy)], keep=[])
    rise = measure(patched) - measure(other)
    assert abs(rise) > 1e-3
    for into in other, other.without_attention():
        assert float(patch_heads(trace, into, measure)[1, 2]) == pytest.approx(rise, abs=1e-4)


def test_joined_passages_align_around_an_inserted_one():
    def axis(labels):
        return [Tick(label, at, at + 1) for at, label in enumerate(labels)]

    labels = [f"s{at}" for at in range(40)]
    ours, theirs = joint_bands(axis(labels), axis([*labels[:6], "new", *labels[6:]]), 10)
    assert len(ours) < 12
    assert [theirs[b].label for _, b in align(ours, theirs)] == [each.label for each in ours]


def test_one_sentence_with_a_word_changed_is_compared_as_a_sentence():
    texts = {"text": "The cat sat down.", "other": "The dog sat down."}
    app = open_page("experiments", experiment="compare", unit="sentence", **texts)
    assert "passage's attention" in panel(app, "The heads that change most").caption


def test_work_over_many_texts_skips_a_long_one_unless_a_limit_is_given(tiny):
    model = tiny("long")
    text, long_words = text_of(model, 700), ["qzxjqzxjqzxj"] * 60

    def skipped(model):
        ((_, scanned),) = read_all(model, [(1, text)], None, lambda _: None)
        ((_, parsed),) = process(model, [long_words], list, lambda _: None, attention_layers=1)
        return [isinstance(each, TooLongError) for each in (scanned, parsed)]

    assert skipped(model) == [True, True]
    assert skipped(replace(model, max_tokens=2000)) == [False, False]
    with pytest.raises(TooLongError, match="limit is 512"):
        after_start(model, text)
