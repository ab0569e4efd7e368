"""The one runner: a batch gives each text its own numbers, and what the model wrote is what is traced."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import headscope
from headscope import Experiment
from headscope.model.generation import Written
from headscope.model.runner import pad, run_batch

TEXTS = "The cat sat.", "She didn't say no when Mary and John went to the store!", "A fox"
TARGETS = "The dog ran home and sat on the mat.", "No", "A quick dog"


@pytest.mark.parametrize("family", ["bert", "roberta", "gpt2", "qwen3", "t5", "marian", "modernbert", "gemma2"])
@pytest.mark.parametrize("by", ["zero", "mean"])
def test_a_batch_gives_each_text_the_numbers_that_it_gets_alone(family, by, tiny):
    model = tiny(family)
    heads = [(0, 1), (1, 0, "cross")] if model.config.decoder else [(0, 1)]
    experiment = Experiment(heads, mlp_layers=[0], by=by, blocked=[(1, 0)])
    targets = TARGETS if model.config.decoder else [None] * 3
    alone = [model.run(text, target=target, experiment=experiment) for text, target in zip(TEXTS, targets, strict=True)]
    stacks = [[trace.encodings[stack] for trace in alone] for stack in alone[0].encodings]
    together = run_batch(model.network, pad(model.network, *stacks), None, experiment=experiment)
    for row, trace in enumerate(alone):
        for name in trace:
            unpadded = together[name][row][tuple(map(slice, trace[name].shape))]
            torch.testing.assert_close(unpadded, trace[name], atol=5e-5, rtol=1e-4, msg=name)


def test_a_hook_written_for_one_text_holds_in_a_sweep(bundled):
    def halve(z, hook):
        z[0] *= 0.5

    hooks = [("blocks.3.attn.hook_z", halve)]
    trace = bundled.run(TEXTS[1], hooks=hooks)
    measure = headscope.phrase_measure(trace, "NP", 0, 1)
    separate = [measure(bundled.run(TEXTS[1], ablate=[(1, head)], hooks=hooks)) - measure(trace) for head in range(8)]
    assert headscope.head_effects(trace, measure)[1].tolist() == pytest.approx(separate, abs=1e-3)


def test_gradients_match_a_finite_difference(checkpoint):
    model = headscope.load(checkpoint("gpt2"), device="cpu", dtype=torch.float64)
    batch = pad(model.network, [model.inputs.encode(TEXTS[0])])

    def output(shift):
        hooks = [("blocks.0.hook_attn_out", lambda value, _: value * (1 + shift))]
        return run_batch(model.network, batch, ["hook_final"], hooks=hooks, gradients=True)["hook_final"][0, -1, 3]

    shift = torch.zeros((), dtype=torch.float64, requires_grad=True)
    (slope,) = torch.autograd.grad(output(shift), shift)
    assert float(slope) == pytest.approx(float(output(1e-5) - output(-1e-5)) / 2e-5, rel=1e-4)


@pytest.mark.parametrize("keep", [["blocks.1.attn.hook_q"], lambda name: name == "blocks.1.attn.hook_q"])
def test_keep_records_less_but_always_the_attention_norms_and_logits(keep, tiny):
    whole, light = tiny("gpt2").run(TEXTS[0]), tiny("gpt2").run(TEXTS[0], keep=keep)
    assert ("blocks.1.attn.hook_q" in light, "blocks.1.attn.hook_k" in light) == (True, False)
    for name in "attention", "residual_norms", "logits":
        assert torch.equal(getattr(light, name), getattr(whole, name))


@given(st.data())
def test_written_ids_are_traced_as_they_are(tiny, data):
    ids = tuple(data.draw(st.lists(st.integers(0, tiny("t5").config.vocab_size - 1), max_size=8)))
    assert tiny("t5").inputs.encode_written_target(Written(ids, None)).ids[1:] == list(ids)
    gpt2 = tiny("gpt2")
    ids = tuple(data.draw(st.lists(st.integers(0, gpt2.config.vocab_size - 1), min_size=1, max_size=8)))
    encoding = gpt2.inputs.encode(TEXTS[0] + gpt2.tokenizer.spell(ids), written=ids)
    assert encoding.ids == [*gpt2.inputs.encode(TEXTS[0]).ids, *ids]
    assert [at for unit in encoding.units for at in range(unit.start, unit.end)] == list(range(len(encoding)))
