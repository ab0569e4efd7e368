"""Runs are measured before they start, and a page keeps only what it reads."""

import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch

import headscope
from headscope.model import memory, tracer
from headscope.model.costs import kept_numbers, lengths_of
from headscope.panels.host import Host
from headscope.panels.run import Run
from headscope.ui import server

from pages import hosting, messages, open_page, panels

TEXT = "The cat sat on the mat, and the dog ran home."


@pytest.mark.parametrize("family", ["bert", "gpt2", "llama", "t5", "bart"])
def test_the_estimate_covers_what_a_trace_holds(family, tiny):
    second = {"target": TEXT} if tiny(family).config.decoder else {}
    for keep in None, []:
        trace = tiny(family).run(TEXT * 3, keep=keep, **second)
        held = sum(trace[name].numel() for name in trace)
        assert 0.9 < kept_numbers(trace.config, lengths_of(trace.encodings), trace) / held < 1.15


@pytest.mark.parametrize("family", ["bert", "llama", "t5"])
def test_activations_recorded_later_are_those_of_the_whole_run(family, tiny):
    experiment = headscope.Experiment(heads=[(0, 1)], by="mean", blocked=[(2, 1)])
    run = Run(tiny(family), TEXT, experiment, target="The dog ran" if family == "t5" else None)
    whole = tiny(family).tracer.trace(run.encodings, experiment)
    with Host().answering():
        assert set(run.trace) == tiny(family).tracer.basic_hooks
        for name in whole:
            more = run.trace_with([name])
            assert set(more) == {*run.trace, name}
            torch.testing.assert_close(more[name], whole[name], atol=0, rtol=0)


def test_the_attention_page_keeps_one_layers_scores_and_no_feed_forward():
    with hosting("--memory=1234MB"):
        open_page("attention", layer=4)
        kept = [entry.value for entry in server.scheduler().cache._entries.values()]
    names = {name for value in kept if isinstance(value, dict | headscope.Trace) for name in value}
    assert [name for name in names if "scores" in name or "mlp" in name] == ["blocks.4.attn.hook_attn_scores"]


def test_the_api_refuses_a_run_that_cannot_fit(bundled, monkeypatch):
    text = "word " * 500
    assert len(bundled.hook_names) > 50
    with monkeypatch.context() as unrun:
        unrun.setattr(tracer, "run_batch", Mock(side_effect=AssertionError))
        unrun.setattr(memory, "host_memory", lambda: memory.Memory(10**9, 10**8))
        with pytest.raises(headscope.HeadscopeError, match=r"needs about 1\d\d MB of memory, and 100 MB is free"):
            bundled.run(text)
    small = replace(bundled, memory=10**8)
    with pytest.raises(headscope.HeadscopeError, match="the budget is 100 MB"):
        small.run(text)
    assert len(small.run(text, keep=[]).tokens) == 502


def test_the_app_refuses_it_in_one_line():
    with hosting("--memory=20MB"):
        app = open_page("attention", text="word " * 500)
        assert (len(app.error), panels(app)) == (1, [])
        assert "the budget is 20 MB" in messages(app.error)
        assert panels(open_page("attention"))


@pytest.mark.parametrize(
    ("kind", "flags", "message"),
    [
        ("npz", ["--memory=50MB"], "the budget is 50 MB"),
        ("json", [], "limit for JSON"),
        ("html", ["--memory=.2"], "budget"),
    ],
)
def test_an_export_is_refused_before_the_model_runs(kind, flags, message, run, tmp_path, monkeypatch):
    monkeypatch.setattr(tracer.Tracer, "trace", Mock(side_effect=AssertionError))
    status, _, err = run("export", "word " * 500, "--output", tmp_path / f"out.{kind}", *flags)
    assert (status, len(err.splitlines()), message in err) == (1, 1, True)


def test_a_sweeps_share_follows_its_work(tiny):
    trace, shares = tiny("gpt2").run(TEXT), []
    headscope.head_effects(trace, headscope.token_measure(trace, 5), progress=shares.append)
    assert shares == pytest.approx([3 / 6, 5 / 6, 1])  # three layers, and an edit reruns those from its own on


@pytest.mark.parametrize("text", ["The cat sat.", "The lighthouse keeper didn't stay. " * 40, "我们喜欢图书馆" * 10])
def test_an_encoding_knows_about_how_large_it_is(text, bundled):
    encoding = bundled.inputs.encode(text)
    sizes = {}

    def visit(value):
        sizes[id(value)] = sys.getsizeof(value)
        if isinstance(value, tuple):
            for each in value:
                visit(each)

    visit((encoding.pieces, encoding.labels, encoding.units))
    assert 0.6 < encoding.nbytes / sum(sizes.values()) < 1.7
