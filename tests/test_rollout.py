"""Rollout follows only what an experiment leaves on."""

import pytest
import torch

import headscope
from headscope.analysis.maps import attention_maps
from headscope.analysis.readings import rollout

TEXT = "The cat sat on the mat, and the dog ran home."
BY = ["zero", "mean"]


def run(model, **changes):
    target = "The dog ran." if model.config.decoder else None
    return model.run(TEXT, target=target, experiment=headscope.Experiment(**changes))


@pytest.mark.parametrize("by", BY)
def test_without_attention_every_token_comes_from_itself(by, bundled):
    trace = run(bundled, attention_layers=range(6), by=by)
    maps = attention_maps(trace, reading="rollout")
    torch.testing.assert_close(maps.values[-1, 0], torch.eye(len(trace.tokens)))
    assert "switched off carries nothing" in maps.note


@pytest.mark.parametrize("by", BY)
def test_a_head_that_is_off_leaves_its_layers_share(by, tiny):
    trace = run(tiny("gpt2"), heads=[(0, 1)], attention_layers=[1], by=by)
    flows = rollout(trace)
    carried = trace.attention[0, [0, 2, 3]].sum(0) / 4
    torch.testing.assert_close(flows[0], (carried + torch.eye(len(carried))) / 1.75)
    torch.testing.assert_close(flows[1], flows[0])
    torch.testing.assert_close(flows.sum(-1), torch.ones(flows.shape[:2]))


@pytest.mark.parametrize("by", BY)
def test_cross_attention_that_is_off_fetches_nothing(by, tiny):
    trace = run(tiny("t5"), heads=[(0, 0, "cross")], attention_layers=[0, 1, (1, "cross"), (0, "decoder")], by=by)
    flows = rollout(trace, "cross")
    torch.testing.assert_close(flows[0], trace.cross_attention[0, 1:].mean(0))
    assert not flows[1].any()
    torch.testing.assert_close(rollout(trace, "decoder")[0], torch.eye(len(trace.target_tokens)))


def test_without_residual_connections_nothing_stays_put(tiny):
    trace = run(tiny("bert"), off=["residual"])
    first, second, third = trace.attention.mean(1)
    torch.testing.assert_close(rollout(trace)[2], third @ second @ first)


@pytest.mark.parametrize("family", ["gpt2", "neox"])
@pytest.mark.parametrize("changes", [{}, {"attention_layers": [1]}, {"mlp_layers": [1]}])
@pytest.mark.parametrize("off", [[], ["residual"]])
def test_rollout_is_zero_just_where_the_model_carries_nothing(family, changes, off, tiny):
    def nudge(stream, hook):
        stream[0, 1, ::2] += 1

    model = tiny(family)
    trace = run(model, off=off, **changes)
    nudged = model.run(TEXT, hooks=[("blocks.0.hook_resid_pre", nudge)], experiment=trace.experiment)
    moved = (torch.stack(nudged.stream()[1:]) != torch.stack(trace.stream()[1:])).any(-1)
    assert torch.equal(rollout(trace)[:, :, 1] > 0, moved)


def test_without_residual_connections_cross_attention_replaces_the_target(tiny):
    trace = run(tiny("t5"), off=["residual"])
    assert not rollout(trace, "decoder").any()
    torch.testing.assert_close(rollout(trace, "cross").sum(-1).mean(), torch.tensor(1.0))


def test_a_layer_that_is_off_masks_nothing(tiny):
    whole = attention_maps(run(tiny("mistral")), reading="rollout")
    changed = attention_maps(run(tiny("mistral"), attention_layers=[0]), reading="rollout")
    assert torch.equal(changed.masks, whole.masks)
