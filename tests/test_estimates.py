"""Patching one part of a head, and the estimate that comes before a sweep."""

import pytest
import torch

import headscope
from headscope import Experiment
from headscope.scheduling import scheduler
from headscope.ui import host

from pages import click, hosting, open_page, panel, saved_rows

A, B = "The cat sat on the mat", "The dog sat on the cat"


@pytest.mark.parametrize("family", ["bert", "neox", "llama"])
@pytest.mark.parametrize("part", ["q", "k", "v", "pattern"])
def test_a_part_is_patched_as_a_hook_would(family, part, tiny):
    model = tiny(family)
    a, b = model.run(A), model.run(B)
    measure, name = headscope.token_measure(b, 7, 9), f"blocks.0.attn.hook_{part}"

    def copy_part(value, hook):
        return a[name][None]

    def only_this_head(z, hook):  # with grouped queries, the head that shares its keys and values must not change
        z[0, :, [0, 1, 3]] = b[hook.name][:, [0, 1, 3]]

    patched = model.run(B, hooks=[(name, copy_part), ("blocks.0.attn.hook_z", only_this_head)])
    found = headscope.patch_heads(a, b, measure, part=part)[0, 2]
    assert float(found) == pytest.approx(measure(patched) - measure(b), abs=1e-4)
    assert abs(found) > 1e-4


@pytest.mark.parametrize(("family", "site"), [("gpt2", "self"), ("bert", "self"), ("t5", "cross"), ("t5", "self")])
def test_an_estimate_is_the_slope_towards_the_patch(family, site, checkpoint):
    model, step = headscope.load(checkpoint(family), device="cpu", dtype=torch.float64), 1e-4
    options = {"ablate": [(0, 0)]} | ({"target": "The dog ran"} if model.config.decoder else {})
    a, b = model.run(A, **options), model.run(B, **options)
    measure, name = (
        headscope.token_measure(b, 7, 9),
        "decoder.1.cross_attn.hook_z" if site == "cross" else "blocks.1.attn.hook_z",
    )

    def nudge(z, hook):
        z[0, :, 1] += step * (a[name] - b[name])[:, 1]

    slope = (measure(model.run(B, hooks=[(name, nudge)], **options)) - measure(b)) / step
    assert float(headscope.patch_heads(a, b, measure, site, estimate=True)[1, 1]) == pytest.approx(slope, rel=0.02)


def test_an_estimate_is_marked_until_the_exact_sweep_replaces_it(monkeypatch):
    monkeypatch.setattr(host, "_BARELY_A_WAIT", 0)
    with hosting():
        app = open_page("experiments", text="An estimate comes first.")
        assert (
            "This is exact. The quick estimate that is shown" in panel(app, "Effect of switching off each head").caption
        )
        monkeypatch.setattr(host, "_WARNED_SECONDS", 0)
        monkeypatch.setattr(scheduler, "TINY", 2e8)
        app = open_page("experiments", text="Then it waits.")
        estimate = panel(app, "Effect of switching off each head (estimate)")
        assert saved_rows(estimate)[0]["measure"].endswith("(estimate)")
        exact = panel(click(app, "Switch off each head in turn"), "Effect of switching off each head")
        assert "estimate)" not in exact.title
        assert not torch.allclose(exact.figure.values, estimate.figure.values)


@pytest.mark.parametrize("family", ["gpt2", "gemma2", "opt"])
@pytest.mark.parametrize(
    "experiment", [Experiment(), Experiment([(0, 1)], blocked=[(6, 1), (2, 0)]), Experiment([(0, 1)], by="mean")]
)
def test_skipping_the_shared_start_changes_no_patch(family, experiment, tiny):
    def patches(hooks):
        texts = (f"She didn't say no when the {word} ran home" for word in ("cat", "dog"))
        a, b = (tiny(family).run(text, experiment=experiment, hooks=hooks) for text in texts)
        measure = headscope.token_measure(b, 7, 9)
        return headscope.patch_heads(a, b, measure, part="v"), headscope.patch_stream(a, b, measure)

    skipping, whole = patches([]), patches([("hook_final", lambda *_: None)])  # a hook may need every token
    assert skipping[1].abs().max() > 0.01
    assert skipping[1][:, :5].any() == (experiment.by == "mean")
    torch.testing.assert_close(skipping, whole, atol=1e-4, rtol=1e-4)
