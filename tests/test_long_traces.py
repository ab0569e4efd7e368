"""A long text's attention is computed when it is read, and has the numbers of the plain formula."""

from dataclasses import replace

import pytest
import torch

import headscope
from headscope.analysis.excerpts import excerpt
from headscope.analysis.maps import attention_maps
from headscope.analysis.ticks import axes, bands
from headscope.model import costs, fused, layer_attention
from headscope.model.runner import pad, run_batch
from headscope.model.sites import site_names
from headscope.ui import flags

from checkpoints import FAMILIES, original
from pages import hosting

TEXT = "The cat sat on the mat. She didn't say no.\n\nThe dog ran home, and the cat sat."
TARGET = "The dog ran home. The cat sat on the mat."
EXPERIMENTS = [
    headscope.Experiment(),
    headscope.Experiment([(0, 1)], by="mean", blocked=[(7, 2), (3, 0)], off=["scaling", "positions"]),
]


@pytest.fixture
def as_long(monkeypatch):
    """Gives a function after which a few tokens count as long, and are read in several blocks."""

    def as_long():
        monkeypatch.setattr(costs, "MOST_SHORT_TOKENS", 4)
        monkeypatch.setattr(fused, "_ROWS", 5)
        monkeypatch.setattr(layer_attention, "_BLOCK_VALUES", 300)

    return as_long


def run(model, **options):
    return model.run(TEXT, target=TARGET if model.config.decoder else None, **options)


def close(found, expected):
    torch.testing.assert_close(found, expected, atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=["plain", "changed"])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_hook_is_what_the_plain_formula_gives(family, experiment, tiny, as_long):
    short = run(tiny(family), experiment=experiment)
    weights = {site: short.weights(site) for site in site_names(short.config)}
    as_long()
    long = run(tiny(family), experiment=experiment)
    assert long.is_long
    assert not any(long.holds(name) for name in long if name.endswith(("_scores", "hook_pattern", "mlp.hook_post")))
    assert list(long) == list(short)
    for name in short:
        close(long[name], short[name])
    for site, expected in weights.items():
        close(long.weights(site), expected)
        close(long.pattern(1, 1, site), expected[1, 1])


@pytest.mark.parametrize("family", ["long", "long-encoder"])
def test_a_text_that_is_really_long_agrees_with_transformers(family, tiny, checkpoint):
    trace = tiny(family).run(TEXT * 20)
    with torch.no_grad():
        theirs = original(family, checkpoint(family))(torch.tensor([trace.token_ids]), output_attentions=True)
    assert trace.is_long
    close(trace.attention, torch.cat(theirs.attentions))
    close(trace.logits, theirs.logits[0])


@pytest.mark.parametrize("family", ["bert", "modernbert", "gemma2", "t5"])
def test_padding_changes_nothing(family, tiny, as_long):
    model = tiny(family)
    texts = [model.inputs.encode(text) for text in (TEXT, TARGET)]
    targets = [model.inputs.encode_target(text) for text in (TARGET, TEXT)] if model.config.decoder else None
    final = "decoder.hook_final" if targets else "hook_final"
    expected = run_batch(model.network, pad(model.network, texts, targets), [final])[final]
    as_long()
    close(run_batch(model.network, pad(model.network, texts, targets), [final])[final], expected)


@pytest.mark.parametrize("stage", ["pattern", "attn_scores", "uncapped_scores"])
def test_only_what_a_hook_has_edited_is_kept(stage, tiny, as_long):
    calls = []

    def edit(value, hook):
        calls.append(hook.layer)
        if hook.layer == 1:
            value[..., -1] = 0.5  # where a decoder can't look

    hooks = [(lambda name: name.endswith(f"hook_{stage}"), edit)]
    short = tiny("gemma2").run(TEXT, hooks=hooks)
    expected, once = short.attention, list(calls)
    as_long()
    long = tiny("gemma2").run(TEXT, hooks=hooks)
    close(long.attention, expected)
    close(long["blocks.2.mlp.hook_post"], short["blocks.2.mlp.hook_post"])
    assert [name for name in long if long.holds(name) and name.endswith(stage)] == [f"blocks.1.attn.hook_{stage}"]
    assert calls == once * 2


def test_what_cannot_fit_is_refused_when_it_is_read(tiny):
    trace = replace(tiny("long"), memory=40_000_000).run(TEXT * 50)
    with pytest.raises(headscope.HeadscopeError, match=r"budget is 40 MB.*trace\.pattern"):
        _ = trace.attention
    close(trace.pattern(2, 3).sum(-1), torch.ones(len(trace.tokens)))
    with pytest.raises(headscope.HeadscopeError, match="no head 4"):
        trace.pattern(0, 4)


def test_a_traces_memory_grows_with_its_length(tiny):
    sizes = [(trace := tiny("long").run(TEXT * times)).nbytes / len(trace.tokens) for times in (20, 80)]
    assert sizes[0] == sizes[1]


def test_the_limit_is_the_models_own(tiny, checkpoint):
    assert [tiny(family).token_limit for family in ("bert", "gpt2", "long", "t5")] == [512, 1024, 8192, 8192]
    assert headscope.load(checkpoint("long"), max_tokens=100).token_limit == 100


@pytest.mark.parametrize(("family", "site"), [("bert", "self"), ("gemma2", "self"), ("t5", "cross"), ("t5", "decoder")])
def test_head_scores_by_blocks(family, site, tiny, as_long):
    expected = headscope.head_scores(run(tiny(family)), site)
    as_long()
    close(headscope.head_scores(run(tiny(family)), site), expected)


@pytest.mark.parametrize("unit", ["piece", "word", "sentence", "paragraph"])
@pytest.mark.parametrize("reading", ["weights", "scores", "norms"])
@pytest.mark.parametrize(("family", "site"), [("modernbert", "self"), ("gemma2", "self"), ("t5", "cross")])
def test_an_excerpt_has_the_cells_of_the_whole(family, site, reading, unit, tiny, as_long):
    options = {"site": site, "reading": reading, "unit": unit}
    whole = attention_maps(run(tiny(family), experiment=EXPERIMENTS[1]), hide_special=True, **options)
    as_long()
    trace = run(tiny(family), experiment=EXPERIMENTS[1])
    options |= {"hidden": [tick for tick in axes(trace, site, unit)[1] if tick.special], "renormalised": True}
    found = excerpt(trace, whole.queries, whole.keys, **options)
    close(found.values, whole.values)
    assert found.masks.equal(whole.masks.expand_as(found.masks))
    part = excerpt(trace, whole.queries[-1:], whole.keys[1:], layer=1, head=1, **options)
    close(part.values[0, 0], whole.values[1, 1, -1:, 1:])


@pytest.mark.parametrize("most", [5, 8, 1000])
def test_bands_cover_every_token_once(most, tiny):
    trace = tiny("bert").run(TEXT)
    found = bands(axes(trace, "self", "piece")[1], most)
    assert [at for tick in found for at in range(tick.start, tick.end)] == list(range(len(trace.tokens)))
    assert len(found) <= most
    assert (found[0].label, found[-1].label) == ("[CLS]", "[SEP]")


def test_a_long_prompt_is_continued_as_a_short_one_is(tiny, as_long):
    expected = tiny("gemma2").generate(TEXT, 6, experiment=headscope.Experiment(blocked=[(7, 2)]))
    as_long()
    assert tiny("gemma2").generate(TEXT, 6, experiment=headscope.Experiment(blocked=[(7, 2)])) == expected


def test_a_sweep_with_a_plain_function_reads_the_edited_runs_attention(tiny, as_long):
    def measure(trace):
        return trace.pattern(2, 0)[-1, 3] + trace["blocks.2.mlp.hook_post"][-1].mean()

    expected = headscope.head_effects(tiny("llama").run(TEXT), measure)
    as_long()
    close(headscope.head_effects(tiny("llama").run(TEXT), measure), expected)


@pytest.mark.parametrize(
    ("given", "limit"), [((), None), (("--shared",), 512), (("--shared", "--max-tokens=900"), 900)]
)
def test_a_shared_server_keeps_a_lower_limit(given, limit):
    with hosting(*given):
        assert flags.current().max_tokens == limit
