"""Neurons: switching one off, their effects, where they fire and what they promote, against `transformers`."""

from contextlib import contextmanager

import pytest
import torch

import headscope
from headscope import Experiment, HeadscopeError
from headscope.analysis.neuron_outputs import class_pushes, token_pushes
from headscope.app_pages.experiments import neurons
from headscope.app_pages.experiments.settings import NODE
from headscope.atlas.firing import TEXTS_KEPT, find_peaks, furthest_signs, read_contexts
from headscope.circuits.contrast import Contrast
from headscope.circuits.neurons import neuron_effects
from headscope.model import corpus
from headscope.model.experiment import Neuron
from headscope.panels.fit import fit
from headscope.panels.host import Host
from headscope.syntax.parser import find_parser

import oracle
from checkpoints import original
from pages import change, choose, click, hosting, messages, open_page, panel, panels, saved_rows, view_of, widget, words

TEXT, OTHER = "The cat sat on the mat", "The dog sat on the mat"
# The last projection of layer 1's feed-forward, whose input is the neurons.
PROJECTIONS = {
    ("bert", "self"): "bert.encoder.layer.1.output.dense",
    ("gpt2", "self"): "transformer.h.1.mlp.c_proj",
    ("gemma2", "self"): "model.layers.1.mlp.down_proj",
    ("neox", "self"): "gpt_neox.layers.1.mlp.dense_4h_to_h",
    ("t5-gated", "self"): "encoder.block.1.layer.1.DenseReluDense.wo",
    ("t5-gated", "decoder"): "decoder.block.1.layer.2.DenseReluDense.wo",
}
ONE_STACK = ["bert", "gpt2", "gemma2", "neox"]
CORPUS = [
    f"The {who} {did}" for who in ("cat", "dog", "old dog", "mat") for did in ("sat.", "ran home", "saw the cat.")
]


@contextmanager
def editing(theirs, family, edit, site="self"):
    """`edit` may change the neurons [token, neuron] in place."""

    def hook(_module, arguments):
        edit((changed := arguments[0].clone())[0])
        return changed

    with torch.no_grad(), theirs.get_submodule(PROJECTIONS[family, site]).register_forward_pre_hook(hook):
        yield


def their_neurons(theirs, family, trace):
    seen = []
    with editing(theirs, family, seen.append):
        theirs(**oracle.their_inputs(trace))
    return seen[0]


@pytest.mark.parametrize("by", ["zero", "mean"])
@pytest.mark.parametrize(("family", "site"), PROJECTIONS)
def test_switching_off_neurons(family, site, by, tiny, checkpoint):
    model, theirs, some = tiny(family), original(family, checkpoint(family)), [3, 7, 20]
    target = "The dog ran" if model.config.decoder else None
    trace = model.run(TEXT, target=target, experiment=Experiment(neurons=[(1, at, site) for at in some], by=by))

    def edit(values):
        for at in some:
            values[:, at] = values[:, at].mean() if by == "mean" else 0

    with editing(theirs, family, edit, site):
        assert oracle.relative(trace.logits, theirs(**oracle.their_inputs(trace)).logits[0]) < 1e-4
    assert oracle.relative(trace.logits, model.run(TEXT, target=target).logits) > 1e-3


def test_an_experiment_knows_of_its_neurons(bundled):
    change = Experiment(neurons=[(5, 7), [3, 120], (5, 7)], by="mean")
    assert str(change) == "neurons 3.120, 5.7 set to the mean"
    assert change.looks_ahead("blocks")
    assert not change.looks_ahead("decoder")
    assert not find_parser(bundled).note_on_reach(change)
    assert find_parser(bundled).note_on_reach(Experiment(neurons=[(6, 0)]))


@pytest.mark.parametrize(
    ("neuron", "message"),
    [((0, 512), "no neuron 512"), ((6, 0), "no layer 6"), ((0, 0, "decoder"), "no 'decoder'"), (3, "layer, neuron")],
)
def test_a_neuron_that_is_not_there_is_refused(neuron, message, bundled):
    with pytest.raises(HeadscopeError, match=message):
        bundled.run(TEXT, experiment=Experiment(neurons=[neuron]))


def contrast_of(model, pairs=((TEXT, OTHER),), experiment=None):
    sources, intos = ([model.run(text, experiment=experiment) for text in side] for side in zip(*pairs, strict=True))
    measures = [headscope.token_measure(each, 11, 12, position=len(each.tokens) - 1) for each in sources]
    return Contrast.of_traces(sources, intos, measures), sources, intos


@pytest.mark.parametrize("family", ONE_STACK)
def test_an_effect_is_that_of_one_patched_neuron(family, tiny, checkpoint):
    theirs = original(family, checkpoint(family))
    contrast, sources, intos = contrast_of(tiny(family), [(TEXT, OTHER), ("The dog ran", "The cat ran")])
    given = [their_neurons(theirs, family, each) for each in sources]

    def lead(which):
        leads = []
        for into, copied in zip(intos, given, strict=True):
            with editing(theirs, family, lambda own, copied=copied: own.__setitem__((..., which), copied[:, which])):
                logits = theirs(**oracle.their_inputs(into)).logits[0, -1]
            leads.append(float(logits[11] - logits[12]))
        return sum(leads) / len(leads)

    found, plain = neuron_effects(contrast, 1, count=12), lead([])
    assert len(found.effects) >= 5
    assert found.effects == pytest.approx({at: lead([at]) - plain for at in found.effects}, abs=3e-5)
    assert found.together == pytest.approx(lead(slice(None)) - plain, abs=3e-5)
    assert list(found.effects) == sorted(found.effects, key=lambda at: -abs(found.effects[at]))
    every = neuron_effects(contrast, 1, count=len(found.estimates)).effects
    assert list(found.effects)[:3] == list(every)[:3]
    assert torch.cosine_similarity(found.estimates[list(every)], torch.tensor([*every.values()]), dim=0) > 0.9


def test_a_measure_may_read_layers_before_the_neurons(bundled):
    a, b = bundled.run("He fixed the car with a dent."), bundled.run("He fixed the car with a wrench.")
    measure, name = headscope.phrase_measure(a, "NP", 2, 7), "blocks.5.mlp.hook_post"
    neuron, effect = next(iter(neuron_effects(Contrast.of_traces(a, b, measure), 5, count=3).effects.items()))

    def copy(value, _hook):
        value[0, :, neuron] = a[name][:, neuron]

    patched = bundled.run("He fixed the car with a wrench.", hooks=[(name, copy)])
    assert effect == pytest.approx(measure(patched) - measure(b), abs=1e-4)


def test_nothing_is_ranked_where_nothing_can_differ(tiny):
    model = tiny("gpt2")
    for contrast in contrast_of(model, [(TEXT, TEXT)]), contrast_of(model, experiment=Experiment(mlp_layers=[1])):
        assert neuron_effects(contrast[0], 1)[1:] == ({}, 0)
    top = next(iter(neuron_effects(contrast_of(model)[0], 1).effects))
    assert top not in neuron_effects(contrast_of(model, experiment=Experiment(neurons=[(1, top)]))[0], 1).effects


@pytest.mark.parametrize(("family", "sign"), [("bert", 1), ("gpt2", 1), ("gemma2", -1)])
def test_the_contexts_are_the_texts_with_the_highest_peaks(family, sign, tiny, checkpoint, monkeypatch):
    monkeypatch.setattr(corpus, "BATCH_TOKENS", 30)  # several padded batches
    model, theirs = tiny(family), original(family, checkpoint(family))
    traces = [model.run(text) for text in CORPUS]
    inner = slice(1, -1 if family == "bert" else None)  # without the added tokens, or a decoder's first
    values = [their_neurons(theirs, family, trace)[inner] for trace in traces]
    peaks = find_peaks(model, 1, [*CORPUS, "cat " * 3000], Experiment())
    assert (peaks.read, peaks.skipped) == (len(CORPUS), 1)
    for neuron in 0, 5, 17:
        own = {text: sign * each[:, neuron] for text, each in zip(CORPUS, values, strict=True)}
        wanted = sorted((float(each.max()) for each in own.values() if each.max() > 0), reverse=True)[:TEXTS_KEPT]
        found = read_contexts(model, 1, neuron, sign, peaks.strongest(neuron, sign), Experiment())
        assert [sign * each.peak for each in found] == pytest.approx(wanted, abs=1e-4)
        assert [each.token for each in found] == [1 + int(own[each.text].argmax()) for each in found]
    every = torch.cat(values)
    signs = furthest_signs(model, 1, [trace.encodings["blocks"] for trace in traces], Experiment())
    assert signs.equal(torch.where(every.amax(0) >= -every.amin(0), 1, -1))


@pytest.mark.parametrize("family", ONE_STACK)
@torch.no_grad()
def test_the_tokens_come_from_the_output_weights(family, tiny, checkpoint):
    model, theirs = tiny(family), original(family, checkpoint(family))
    vector = theirs.get_submodule(PROJECTIONS[family, "self"]).weight
    vector = vector[4] if family == "gpt2" else vector[:, 4]
    later = [
        f"bert.encoder.layer.{at}.{part}output.LayerNorm"
        for at in range(2, model.config.n_layers)
        for part in ("attention.", "")
    ]
    path = {
        "gpt2": ["transformer.ln_f"],
        "neox": ["gpt_neox.final_layer_norm"],
        "gemma2": ["model.layers.1.post_feedforward_layernorm", "model.norm"],
        "bert": [
            "bert.encoder.layer.1.output.LayerNorm",
            *later,
            "cls.predictions.transform.dense",
            "cls.predictions.transform.LayerNorm",
        ],
    }[family]
    for module in [*map(theirs.get_submodule, path), theirs.get_output_embeddings()]:
        vector = module(vector) - module(0 * vector)  # without the bias
    pushes = token_pushes(model.network, 1, 4, -1, Experiment())
    assert oracle.relative(pushes.scores, (vector.mean() - vector) / vector.std()) < 1e-4
    assert 2 < pushes.chance < 6


@torch.no_grad()
def test_a_classifier_has_classes_in_place_of_tokens(tiny, checkpoint):
    theirs = original("gpt2/text", checkpoint("gpt2/text"))
    written, norm = theirs.transformer.h[1].mlp.c_proj.weight[4], theirs.transformer.ln_f
    logits = theirs.score(norm(written) - norm.bias)
    logits -= logits.mean()
    assert (
        oracle.relative(class_pushes(tiny("gpt2/text").network, 1, 4, 1, Experiment()), logits / logits.abs().max())
        < 1e-4
    )


LINK = {"experiment": "circuit", "text": TEXT, "other": OTHER, "node": "mlp 1", "corpus": "\n".join(CORPUS * 2)}


@pytest.fixture
def app(checkpoint):
    with hosting(models=[checkpoint("gpt2")]):
        yield open_page("experiments", model=checkpoint("gpt2"), **LINK)


def test_a_neuron_is_chosen_switched_off_and_back_on(app):
    ranking = panel(app, "Neurons of feed-forward 1")
    first, second = (label for label, _ in ranking.figure.rows[:2])
    assert panel(app, f"Where neuron {first} fires")
    change(app, ranking.picks(second))
    assert panel(app, "Neurons of").figure.chosen == 1
    contexts = panel(app, f"Where neuron {second} fires")
    texts = [row["in"] for row in saved_rows(contexts)]
    assert len(set(texts)) == len(texts) > 1

    click(app, f"Switch off neuron {second}")
    assert app.session_state["session"].view.experiment.neurons == (Neuron(*map(int, second.split("."))),)
    assert f"neuron {second} zeroed" in words(app)
    assert second not in dict(panel(app, "Neurons of").figure.rows)
    assert panel(app, "Where neuron").figure == contexts.figure
    click(app, f"Switch neuron {second} back on")
    assert panel(app, "Neurons of").figure.rows == ranking.figure.rows

    assert not [each for each in panels(change(app, {NODE: "1.0"})) if "euron" in each.title]
    change(app, contexts.picks("1"), contexts.leads_to)
    assert widget(app, "Sentence").value == texts[1]


def test_the_menu_lists_and_clears_the_neurons_that_are_off():
    app = open_page("attention", ablate_neurons="3.120,5.7")
    app.session_state["hs-switch-off"] = True
    assert widget(app.run(), "Neurons").options == ["3.120", "5.7"]
    app.session_state["hs-switch-off"] = True
    assert "neuron 5.7 zeroed" in words(choose(app, "Neurons", [Neuron(5, 7)]))
    refused = open_page("attention", ablate_neurons="3.512")
    assert "doesn't have them all" in messages(refused.warning)


def shown(model, **link):
    with Host().answering():
        run, view, _ = fit(view_of(**LINK | link), model)
        return [make(run, view) for make in (neurons.ranking, neurons.contexts, neurons.promoted)]


def test_the_captions_fit_the_model(tiny, bundled):
    _, contexts, tokens = shown(tiny("gemma2"))
    assert "either sign" in contexts.caption
    assert "rough guide" not in tokens.caption
    _, contexts, classes = shown(tiny("bert/text"))
    assert "first token" not in contexts.caption
    assert "rough guide" in classes.caption
    assert {label for label, _ in classes.figure.rows} == set(tiny("bert/text").labels)
    assert shown(bundled)[2] is None
    pairs = "The cat sat on the mat;The dog sat on the cat\nThe dog ran home;The cat ran home"
    assert all(each.figure for each in shown(tiny("gpt2"), circuit_of="pairs", pairs=pairs))
    ranking, *rest = shown(tiny("gpt2"), ablate_mlp=1)
    assert (ranking.figure, rest) == (None, [None, None])
    assert shown(tiny("gpt2"), node="1.0") == [None] * 3
