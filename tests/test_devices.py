"""A GPU gives the CPU's numbers. Without one these are skipped."""

import pytest
import torch

import headscope

from checkpoints import FAMILIES

pytestmark = pytest.mark.skipif(not torch.accelerator.is_available(), reason="no GPU")
TEXT = "The cat sat on the mat."


def close(actual, expected):
    torch.testing.assert_close(actual, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_runs_the_same(family, tiny, checkpoint):
    on_gpu = headscope.load(checkpoint(family))
    assert on_gpu.device.type != "cpu"
    change = headscope.Experiment(heads=[(0, 1)], by="mean", blocked=[(2, 1)])
    actual, expected = (model.run(TEXT, experiment=change) for model in (on_gpu, tiny(family)))
    assert actual.target_tokens == expected.target_tokens
    for name in expected:
        close(actual[name], expected[name])
    if expected.logits is not None:
        close(
            *(headscope.head_effects(each, headscope.token_measure(each, 7, position=0)) for each in (actual, expected))
        )


def test_the_bundled_model_parses_the_same(bundled):
    traces = [model.run(TEXT) for model in (headscope.load(), bundled)]
    assert len({str(headscope.parse(trace).tree) for trace in traces}) == 1
    close(*(headscope.head_effects(trace, headscope.phrase_measure(trace, "PP", 3, 6)) for trace in traces))
