"""A head's matrices, and what they say, against plain formulas on the tensors of `transformers`."""

from dataclasses import replace

import pytest
import torch

import headscope
from headscope.analysis.composition import compose
from headscope.analysis.copying import copying
from headscope.analysis.heads import rank_heads
from headscope.app_pages.heads.corpus import Scan
from headscope.model.catalogue import GPT2
from headscope.model.sites import Head
from headscope.model.transformer import Transformer

from checkpoints import original
from pages import choose, click, hosting, messages, open_page, panel, panels, saved_rows, words

CORPUS = "The cat sat.\nThe dog ran home."
_LLAMA = "model.layers.{}.self_attn.", "q_proj k_proj v_proj o_proj"
_BERT = "bert.encoder.layer.{}.attention.", "self.query self.key self.value output.dense"
_ALBERT = "albert.encoder.albert_layer_groups.{}.albert_layers.0.attention.", "query key value dense"
_OPT = "model.decoder.layers.{}.self_attn.", "q_proj k_proj v_proj out_proj"
_MODULES = {"bert": _BERT, "albert": _ALBERT, "opt-narrow": _OPT}


def their_matrices(theirs, family, layer, head):
    """W_Q, W_K, W_V and W_O."""
    tensors, heads = theirs.state_dict(), theirs.config.num_attention_heads
    if family == "gpt2":
        whole = tensors[f"transformer.h.{layer}.attn.c_attn.weight"].chunk(3, dim=1)
        out = tensors[f"transformer.h.{layer}.attn.c_proj.weight"]
    elif family == "neox":  # each head's q, k and v lie together
        fused = tensors[f"gpt_neox.layers.{layer}.attention.query_key_value.weight"]
        whole = [each.flatten(0, 1).T for each in fused.unflatten(0, (heads, 3, -1)).unbind(1)]
        out = tensors[f"gpt_neox.layers.{layer}.attention.dense.weight"].T
    else:
        prefix, names = _MODULES.get(family, _LLAMA)
        prefix = prefix.format(layer // 2 if family == "albert" else layer)
        *whole, out = (tensors[f"{prefix}{name}.weight"].T for name in names.split())
    width = len(out) // heads
    group = head // (len(out) // whole[1].shape[1])
    read = (each.split(width, dim=1)[at] for each, at in zip(whole, (head, group, group), strict=True))
    return *read, out.split(width)[head]


@pytest.mark.parametrize("family", ["gpt2", "neox", "bert", "albert", "gemma3", "opt-narrow"])
def test_a_heads_matrices_are_the_checkpoints(family, checkpoint, tiny):
    theirs = original(family, checkpoint(family))
    for layer, head in (0, 1), (2, 2), (1, 3):
        weights = tiny(family).head_weights(layer, head)
        assert weights._fields == ("W_Q", "W_K", "W_V", "W_O")
        assert all(map(torch.equal, weights, their_matrices(theirs, family, layer, head)))


def test_each_site_has_its_own_matrices(checkpoint, tiny):
    tensors = original("t5", checkpoint("t5")).state_dict()
    for site, name in [
        ("self", "encoder.block.1.layer.0.SelfAttention"),
        ("decoder", "decoder.block.1.layer.0.SelfAttention"),
        ("cross", "decoder.block.1.layer.1.EncDecAttention"),
    ]:
        weights = tiny("t5").head_weights(1, 2, site=site)
        assert weights.W_K.equal(tensors[f"{name}.k.weight"][24:36].T)
        assert weights.W_O.equal(tensors[f"{name}.o.weight"][:, 24:36].T)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_the_matrices_are_copies_in_float32_at_least(dtype, checkpoint, tiny):
    model = headscope.load(checkpoint("llama"), device="cpu", dtype=dtype)
    for each in model.head_weights(1, 3):
        each.zero_()
    for ours, whole in zip(model.head_weights(1, 3), tiny("llama").head_weights(1, 3), strict=True):
        assert (ours.dtype, ours.requires_grad) == (torch.promote_types(dtype, torch.float32), False)
        assert ours.equal(whole.to(dtype).to(ours.dtype))
    expected = headscope.composition(tiny("llama"), 2, 1)
    torch.testing.assert_close(headscope.composition(model, 2, 1), expected, atol=2e-3, rtol=0)


def test_mistakes_are_explained(tiny):
    model = tiny("gpt2")
    for call, cause in [
        (lambda: model.head_weights(3, 0), "no layer 3: the layers here are 0 to 2"),
        (lambda: model.head_weights(0, -1), "no head -1"),
        (lambda: model.head_weights(0, 0, "cross"), "no 'cross' attention"),
        (lambda: headscope.composition(model, 1, 4), "no head 4"),
        (lambda: headscope.composition(model, 1, 0, "z"), "'q', 'k' or 'v'"),
        (lambda: headscope.composition(tiny("t5"), 1, 0, site="cross"), "reads two stacks"),
        (lambda: headscope.composition(replace(model, memory=1000), 1, 0), "smaller model"),
        (lambda: headscope.composition(built_without(model, "residual"), 1, 0), "Without residual connections"),
    ]:
        with pytest.raises(headscope.HeadscopeError, match=cause):
            call()


def built_without(model, part):
    network = Transformer(replace(model.config, without=(part,)))
    network.load_state_dict(model.network.state_dict())
    return replace(model, network=network)


def as_matrix(theirs, name):
    """A norm, less its rescaling and its bias. With no name, nothing."""
    if not name:
        return torch.eye(32)
    norm = theirs.get_submodule(name)
    gain = torch.diag(norm.weight.detach() + ("Gemma" in type(norm).__name__))
    return centring(norm) @ gain


def centring(norm):
    width = len(norm.weight)
    return torch.eye(width) - isinstance(norm, torch.nn.LayerNorm) / width


def their_norms(family, layer):
    """Name the norm before a layer's heads, the one on their output, and those on the stream after them."""
    block = f"model.layers.{layer}"
    if family == "bert":
        before = f"bert.encoder.layer.{layer - 1}.output" if layer else "bert.embeddings"
        after = [f"bert.encoder.layer.{layer}.{each}.LayerNorm" for each in ("attention.output", "output")]
        return f"{before}.LayerNorm", None, after
    return {
        "gpt2": (f"transformer.h.{layer}.ln_1", None, []),
        "neox": (f"gpt_neox.layers.{layer}.input_layernorm", None, []),
        "gemma3": (f"{block}.input_layernorm", f"{block}.post_attention_layernorm", []),
        "olmo2": (None, f"{block}.post_attention_layernorm", []),
    }[family]


def their_circuits(theirs, family, layer, head):
    """QK and OV, each [d_model, d_model]."""
    q, k, v, o = their_matrices(theirs, family, layer, head)
    before, output = (as_matrix(theirs, name) for name in their_norms(family, layer)[:2])
    if family == "gemma3":
        q = q @ as_matrix(theirs, f"model.layers.{layer}.self_attn.q_norm")
        k = k @ as_matrix(theirs, f"model.layers.{layer}.self_attn.k_norm")
    if family == "olmo2":
        attention = theirs.model.layers[layer].self_attn
        q, k = q * attention.q_norm.weight.view(4, 8)[head], k * attention.k_norm.weight.view(2, 8)[head // 2]
    return before @ q @ (before @ k).T, before @ v @ o @ output


@pytest.mark.parametrize("family", ["gpt2", "neox", "bert", "gemma3", "olmo2"])
@torch.no_grad()
def test_composition_is_the_plain_ratio(family, checkpoint, tiny):
    theirs = original(family, checkpoint(family))
    qk, ov = their_circuits(theirs, family, 2, 3)
    last = their_norms(family, 2)[0]
    for part, reads in ("q", qk), ("k", qk.T), ("v", ov):
        expected = torch.zeros(3, 4)
        for layer, head in torch.cartesian_prod(torch.arange(2), torch.arange(4)).tolist():
            writes = their_circuits(theirs, family, layer, head)[1]
            for name in [name for each in range(layer, 2) for name in their_norms(family, each)[2] if name != last]:
                writes = writes @ as_matrix(theirs, name)
            writes = writes @ centring(theirs.get_submodule(last)) if last else writes
            expected[layer, head] = (writes @ reads).norm() / writes.norm() / reads.norm()
        torch.testing.assert_close(headscope.composition(tiny(family), 2, 3, part), expected)
    assert not headscope.composition(tiny(family), 0, 1).any()


@torch.no_grad()
def test_a_decoders_heads_compose_through_its_cross_attentions_norm_too(checkpoint, tiny):
    theirs, model = original("bart", checkpoint("bart")), tiny("bart")
    first, second = (model.head_weights(layer, 1, "decoder") for layer in (0, 1))
    names = "self_attn_layer_norm", "encoder_attn_layer_norm", "final_layer_norm"
    own, cross, last = (as_matrix(theirs, f"model.decoder.layers.0.{name}") for name in names)
    writes = as_matrix(theirs, "model.decoder.layernorm_embedding") @ first.W_V @ first.W_O @ own @ cross
    writes, reads = writes - writes.mean(1, keepdim=True), last @ second.W_V @ second.W_O
    expected = (writes @ reads).norm() / writes.norm() / reads.norm()
    torch.testing.assert_close(headscope.composition(model, 1, 1, "v", "decoder")[0, 1], expected)


def test_a_model_built_without_norms_has_none_folded_in(tiny):
    model = built_without(tiny("bert"), "norm")
    writes, reads = (each.W_V @ each.W_O for each in (model.head_weights(0, 1), model.head_weights(2, 0)))
    expected = (writes @ reads).norm() / writes.norm() / reads.norm()
    torch.testing.assert_close(headscope.composition(model, 2, 0, "v")[0, 1], expected)


@torch.no_grad()
def test_chance_is_what_a_head_gets_when_turned_at_random(checkpoint, tiny):
    theirs, found = original("gemma3", checkpoint("gemma3")), compose(tiny("gemma3"), Head(1, 0), "q")
    writes, reads = their_circuits(theirs, "gemma3", 0, 2)[1], their_circuits(theirs, "gemma3", 1, 0)[0]
    turns = torch.linalg.qr(torch.randn(2000, 32, 32, generator=torch.Generator().manual_seed(0))).Q
    scores = (writes @ turns @ reads).norm(dim=(1, 2)) / writes.norm() / reads.norm()
    assert found.chance == pytest.approx(float(scores.square().mean().sqrt()), rel=0.01)
    assert float(found.spreads[0, 2]) == pytest.approx(float(scores.std()), rel=0.06)


@pytest.fixture(scope="module")
def wired(checkpoint, tmp_path_factory):
    """A random model whose 0.1 feeds the keys of 2.0. 2.1 copies, 2.2 suppresses, and 1.3 writes nothing."""
    folder, theirs = tmp_path_factory.mktemp("wired"), original("gpt2", checkpoint("gpt2"))
    first, second, last = (block.attn for block in theirs.transformer.h)
    with torch.no_grad():
        theirs.transformer.h[0].mlp.c_proj.weight.zero_()
        first.c_proj.weight[8:16] = last.c_attn.weight[:, 32:40].T
        last.c_proj.weight[8:16] = last.c_attn.weight[:, 72:80].T
        last.c_proj.weight[16:24] = -last.c_attn.weight[:, 80:88].T
        second.c_proj.weight[24:] = 0
    theirs.save_pretrained(folder)
    (folder / "tokenizer.json").write_bytes((checkpoint("gpt2") / "tokenizer.json").read_bytes())
    with hosting(models=[str(folder)]):
        yield str(folder)


def test_only_what_was_wired_in_stands_out(wired):
    model = headscope.load(wired, device="cpu")
    found = {(head, part): compose(model, Head(2, head), part) for head in range(4) for part in "qkv"}
    above = {asked: each.above_chance.nonzero().tolist() for asked, each in found.items() if each.above_chance.any()}
    assert above == {(0, "k"): [[0, 1]]}
    copies = copying(model.network)
    clear = [(layer, head) for layer in range(3) for head in range(4) if copies.is_clear(layer, head)]
    assert clear == [(2, 1), (2, 2)]
    assert (found[0, "k"].scores[1, 3], copies.scores[1, 3]) == (0, 0)


def their_embeddings(theirs, family):
    """Give each token's vector with no position, before the first block and after it, without its attention."""
    table = theirs.get_input_embeddings()(torch.arange(400))
    if family == "gpt2":
        block = theirs.transformer.h[0]
        return table, table + block.mlp(block.ln_2(table))
    if family == "gemma3":
        block = theirs.model.layers[0]
        return table, table + block.post_feedforward_layernorm(block.mlp(block.pre_feedforward_layernorm(table)))
    block, table = theirs.model.decoder.layers[0], theirs.model.decoder.project_in(table)
    middle = block.self_attn_layer_norm(table)
    return table, block.final_layer_norm(middle + block.fc2(block.fc1(middle).relu()))


@pytest.mark.parametrize("family", ["gpt2", "gemma3", "opt-narrow"])
@torch.no_grad()
def test_copying_is_that_of_the_whole_matrix_from_token_to_token(family, checkpoint, tiny):
    theirs, scores = original(family, checkpoint(family)), copying(tiny(family).network).scores
    for layer, head in (0, 1), (2, 3):
        if family == "opt-narrow":
            names = [
                f"model.decoder.layers.{at}.{kind}_layer_norm" for at in range(3) for kind in ("self_attn", "final")
            ]
            norms = [as_matrix(theirs, name) for name in names]
            path = [*norms[2 : 2 * layer], *their_matrices(theirs, family, layer, head)[2:], *norms[2 * layer :]]
            path.append(theirs.model.decoder.project_out.weight.T)
        else:
            final = as_matrix(theirs, "transformer.ln_f" if family == "gpt2" else "model.norm")
            path = [their_circuits(theirs, family, layer, head)[1], final]
        tokens = torch.nn.functional.normalize(their_embeddings(theirs, family)[min(layer, 1)])
        logits = torch.linalg.multi_dot([each.double() for each in (tokens, *path, theirs.lm_head.weight.T)])
        eigenvalues = torch.linalg.eigvals(logits - logits.mean(1, keepdim=True))
        expected = eigenvalues.sum().real / eigenvalues.abs().sum()
        assert float(scores[layer, head]) == pytest.approx(float(expected), abs=1e-3)


def test_the_profile_shows_what_the_weights_say(wired):
    app = open_page("heads", model=wired, corpus=CORPUS, layer=2, head=0)
    feeding = panel(app, "The heads that feed the keys of 2.0")
    expected = headscope.composition(headscope.load(wired, device="cpu"), 2, 0)[0, 1]
    assert (feeding.figure.heads, feeding.figure.rows) == ((Head(0, 1),), [("0.1", float(expected))])
    assert "Of 8 earlier heads, 1 is clearly above" in feeding.caption
    assert panel(app, "Head 2.0 neither copies nor suppresses").figure.marks.chosen == Head(2, 0)

    changed = panel(click(app, "Switch off 0.1"), "The heads that feed")
    assert saved_rows(changed) == saved_rows(feeding)
    assert all("about the unchanged model" in each for each in (changed.caption, words(app)))

    nothing = panel(choose(app, "Input", "v"), "The heads that feed the values of 2.0")
    assert (nothing.figure, nothing.caption.startswith("No earlier head")) == (None, True)
    assert panel(choose(app, "Head", 1), "Head 2.1 copies")
    assert panel(choose(app, "Head", 2), "Head 2.2 suppresses")
    assert "in the first layer" in panel(choose(app, "Layer", 0), "The heads that feed").caption


def test_the_weights_need_no_scan_and_a_parser_copies_nothing(monkeypatch):
    def refuse(*_):
        raise headscope.HeadscopeError("The scan failed.")

    monkeypatch.setattr(Scan, "compute", refuse)
    app = open_page("heads", corpus="No other test scans this.")
    assert [each.title for each in panels(app)] == ["The heads that feed the keys of 4.5"]
    assert messages(app.error) == "The scan failed."


@pytest.mark.pretrained
def test_gpt2s_induction_heads_read_the_previous_token_head_and_its_name_movers_copy():
    model = headscope.load(GPT2, device="cpu")
    for layer, head in (5, 1), (5, 5), (6, 9):
        found = compose(model, Head(layer, head), "k")
        ((best, score),) = rank_heads(found.scores, 1)
        assert (str(best), score) == ("4.11", pytest.approx(0.10, abs=0.005))
        assert float(found.scores[:layer].median()) == pytest.approx(0.035, abs=0.003)
        assert found.above_chance[4, 11]
        assert headscope.composition(model, layer, head, "q")[4, 11] < 0.8 * score

    scores = copying(model.network).scores
    assert min(scores[9, 9], scores[9, 6], scores[10, 0]) > 0.95  # Wang et al. (2022)
    assert max(scores[10, 7], scores[11, 10]) < -0.95
