"""Weights held in 16 bits."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

import headscope
from headscope.model import linear

from pages import hosting, open_page, panels

TEXT = "The cat sat on the mat."


@pytest.mark.parametrize("family", ["bert", "gpt2", "gemma2", "t5", "modernbert", "opt-narrow"])
def test_a_checkpoint_saved_in_bfloat16_loses_nothing(family, checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(linear, "_WIDENED_AT_ONCE", 500)
    path = shutil.copytree(checkpoint(family), tmp_path / "model") / "model.safetensors"
    save_file({name: tensor.bfloat16().clone() for name, tensor in load_file(path).items()}, path.with_name("half"))
    path.with_name("half").replace(path)
    narrow, wide = (headscope.load(path.parent, device="cpu", dtype=each) for each in (torch.bfloat16, torch.float32))
    sizes = [sum(each.nbytes for each in model.network.parameters()) for model in (narrow, wide)]
    assert sizes[0] < 0.55 * sizes[1]

    def results(model):
        trace = model.run(TEXT, target="The dog" if model.config.decoder else None)
        measure = headscope.token_measure(trace, 7, position=1)
        sweeps = [headscope.head_effects(trace, measure, estimate=estimate) for estimate in (False, True)]
        return trace.attention, trace.logits, *sweeps

    torch.testing.assert_close(results(narrow), results(wide), atol=1e-4, rtol=1e-4)


def test_the_flag_reaches_the_app_and_the_command_line_and_what_they_save(run, tmp_path):
    with hosting("--dtype=bfloat16", models=["bundled"]), pytest.MonkeyPatch.context() as patch:
        patch.setattr("headscope.ui.models._models", {})
        assert (
            panels(open_page("residual", text="A text for 16 bits."))[0].provenance.model
            == "bundled (bfloat16 weights)"
        )
    assert run("export", TEXT, "--dtype", "bfloat16", "--output", tmp_path / "run.json")[0] == 0
    assert json.loads((tmp_path / "run.json").read_text())["model"] == "bundled (bfloat16 weights)"


def test_a_dtype_that_cannot_hold_weights_is_refused():
    with pytest.raises(headscope.HeadscopeError, match=r"one of torch\.float32"):
        headscope.load(dtype=torch.int8)
