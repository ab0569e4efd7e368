"""A GPU gives the CPU's numbers. Without one, a simulation of Apple's stands in."""

import weakref
from contextlib import nullcontext
from unittest.mock import patch

import pytest
import torch
from simulated_gpu import simulated_gpu

import headscope
from headscope.model import devices
from headscope.model.block import Block
from headscope.ui import flags, models, server

from checkpoints import FAMILIES
from pages import hosting, messages, open_page, panels

TEXT, OTHER = "The cat sat on the mat.", "The dog sat on the mat."


def gpu():
    return nullcontext() if torch.accelerator.is_available() else simulated_gpu()


def on_both(folder, work, **options):
    """Give what `work` makes of a model on the GPU, once it is known to equal the CPU's."""
    expected = work(headscope.load(folder, device="cpu", **options))
    with gpu():
        model = headscope.load(folder, **options)
        assert model.device.type != "cpu"
        torch.testing.assert_close(work(model), expected, atol=2e-3, rtol=2e-3, equal_nan=True)


def test_the_simulation_refuses_what_apples_gpu_does():
    with simulated_gpu():
        there = torch.ones(2).to("mps")
        assert ((there * 2)[:1].device.type, there.cpu().double().device.type) == ("mps", "cpu")
        for refused in there.double, there.numpy, lambda: there + torch.ones(2), lambda: torch.ones(2)[there > 0]:
            with pytest.raises((TypeError, RuntimeError), match=r"float64|device"):
                refused()


@pytest.mark.parametrize("family", [*FAMILIES, "bert/tokens", "gpt2/text", "t5/text", "roberta/answer"])
def test_every_family_runs_the_same(family, checkpoint):
    def work(model):
        target = model.generate(TEXT, 3) if model.config.writes_target else None
        trace = model.run(TEXT, target=target, experiment=headscope.Experiment([(0, 1)], by="mean", blocked=[(2, 1)]))
        found = [{name: trace[name] for name in trace}, trace.class_logits, trace.surprisal]
        if trace.logits is not None:
            found.append(headscope.head_effects(trace, headscope.token_measure(trace, 7, 9, position=0)))
        return found

    on_both(checkpoint(family), work)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("family", ["gpt2", "gemma2", "bert", "t5"])
def test_the_analyses_give_the_same(family, dtype, checkpoint):
    def work(model):
        a, b = (model.run(text, target="The dog" if model.config.decoder else None) for text in (TEXT, OTHER))
        measure = headscope.token_measure(a, 7, 9)
        found = [headscope.attribute(a, measure, method) for method in ("occlusion", "integrated")]
        found += [headscope.patch_heads(a, b, measure, estimate=estimate) for estimate in (False, True)]
        found += [headscope.head_effects(a, measure, by="mean", estimate=True), headscope.patch_stream(a, b, measure)]
        found += [headscope.head_scores(a), headscope.scan(model, [TEXT, "The dog ran."]).scores]
        return [*found, headscope.direct_effects(a, measure, centred=True) if model.config.causal else None]

    on_both(checkpoint(family), work, dtype=dtype)


def test_the_bundled_model_parses_the_same():
    def work(model):
        trace = model.run(TEXT)
        measure = headscope.phrase_measure(trace, "PP", 3, 6)
        spans = torch.tensor([bracket[1:] for bracket in headscope.parse(trace).tree.brackets])
        return spans, headscope.head_effects(trace, measure), headscope.attribute(trace, measure, "integrated")

    on_both(None, work)


PAIRS = {"experiment": "pairs", "pairs": "The cat sat.;The cat ran.\nThe dog ran home.;The dog sat home."}
CORPUS = {"corpus": "She saw the cat.\nThe old dog ran home and he saw the dog."}
VIEWS = [
    *((page, {}) for page in ("attention", "positions", "residual", "predictions", "why", "syntax", "experiments")),
    *(("attention", {"reading": reading, "unit": "word"}) for reading in ("scores", "norms", "rollout")),
    *(("experiments", {"experiment": each, "other": OTHER}) for each in ("compare", "patch", "order")),
    *(("experiments", PAIRS | {"study": study}) for study in ("accuracy", "ablate", "top", "patch", "direct")),
    *(("syntax", {"syntax": each}) for each in ("layers", "words", "runners")),
    ("why", {"method": "integrated"}),
    ("residual", {"residual": "writes"}),
    ("model", {"inspect": "block"}),
    ("model", {"inspect": "final"}),
    ("heads", CORPUS),
    ("treebank", {}),
]


@pytest.fixture
def fresh_app(monkeypatch):
    """The app's models and threads must be new, to be on the simulated GPU."""
    monkeypatch.setattr(models, "_models", {})
    server._for_budget.cache_clear()
    yield
    server._for_budget.cache_clear()


@pytest.mark.parametrize("family", ["bundled", "llama", "bert", "t5"])
def test_every_page_draws_on_a_gpu(family, checkpoint, fresh_app):
    name = family if family == "bundled" else str(checkpoint(family))
    with gpu(), hosting("--device=auto", models=[name]):
        assert models.request(name).result.result().device.type != "cpu"
        for page, link in VIEWS:
            app = open_page(page, model=name, text=TEXT, ablate="0.1", by="mean", **link)
            assert panels(app) or messages([*app.info, *app.error]), (page, link)
            for panel in panels(app):
                assert not panel.behind or panel.csv()


def test_float64_stays_off_apples_gpu():
    with patch.object(torch.cuda, "is_available", lambda: False), simulated_gpu():
        assert headscope.load(dtype=torch.float64).device.type == "cpu"
        with pytest.raises(headscope.HeadscopeError, match="no float64"):
            headscope.load(device="mps", dtype=torch.float64)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("MPS backend out of memory")]
)
def test_running_out_of_gpu_memory_gets_a_message(error, bundled, run, tmp_path, fresh_app):
    with patch.object(Block, "forward", side_effect=error):
        with pytest.raises(headscope.HeadscopeError, match="The GPU has run out of memory"):
            bundled.run(TEXT)
        assert "--device cpu" in run("export", TEXT, "--output", tmp_path / "a.csv")[2]
        assert "The GPU has run out of memory" in messages(open_page("attention", text=TEXT).error)
    with patch.object(torch.nn.Module, "load_state_dict", side_effect=error):
        assert "The GPU has run out of memory" in run("export", TEXT, "--output", tmp_path / "a.csv")[2]
    trace = bundled.run(TEXT)
    with patch.object(torch.autograd, "grad", side_effect=error), pytest.raises(headscope.HeadscopeError, match="GPU"):
        headscope.head_effects(trace, headscope.phrase_measure(trace, "PP", 3, 6), estimate=True)


def test_a_dropped_models_memory_goes_back_to_the_gpu(checkpoint, fresh_app):
    first, *others = (str(checkpoint(family)) for family in ("gpt2", "llama", "bert"))
    gone_when_freed = []
    with gpu(), hosting("--device=auto"):
        weights = weakref.ref(models.request(first).result.result().network)
        kind = torch.get_device_module(devices.choose_device(flags.current().device))
        with patch.object(kind, "empty_cache", lambda: gone_when_freed.append(weights() is None)):
            for name in others:
                models.request(name).result.result()
    assert gone_when_freed[-1:] == [True]
