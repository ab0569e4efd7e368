"""A tiny random checkpoint of any text architecture that `transformers` has, and its comparison with Headscope's."""

import inspect

import torch
import transformers as hf
from transformers.models.auto import modeling_auto

import headscope

from checkpoints import VOCABULARY, fast_tokenizer, write_json

TEXT, TARGET = "The cat sat on the mat, and the dog ran home.", "She didn't say no"
CLASSES = {
    **modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    **modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    **modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
}
_MOST_WEIGHTS = 30e6
_LAYERS = 4
_SIZES = {
    name: size
    for size, names in {
        _LAYERS: "num_hidden_layers n_layer n_layers num_layers encoder_layers decoder_layers num_decoder_layers "
        "num_encoder_layers num_sparse_encoder_layers num_sparse_decoder_layers "
        "num_attention_heads n_head n_heads num_heads attention_heads encoder_attention_heads decoder_attention_heads "
        "num_encoder_attention_heads num_decoder_attention_heads num_key_value_heads num_kv_heads "
        "swa_num_attention_heads swa_num_key_value_heads num_global_key_value_heads "
        "num_experts num_local_experts n_routed_experts moe_num_experts zero_expert_num "
        "linear_num_key_heads linear_num_value_heads linear_num_heads rotary_dim index_n_heads",
        32: "hidden_size n_embd n_embed d_model dim emb_dim embedding_size embedding_dim embed_dim lru_width "
        "attention_hidden_size input_embedding_size output_embedding_size cross_attention_hidden_size",
        48: "intermediate_size ffn_dim encoder_ffn_dim decoder_ffn_dim d_ff dff n_inner d_inner hidden_dim dim_ff "
        "ffn_hidden_size moe_intermediate_size shared_expert_intermediate_size shared_intermediate_size "
        "intermediate_size_mlp expert_ffn_hidden_size moe_shared_expert_intermediate_size dense_intermediate_size",
        8: "head_dim d_kv d_head dim_head kv_channels v_head_dim qk_nope_head_dim qk_rope_head_dim swa_head_dim "
        "global_head_dim linear_key_head_dim linear_value_head_dim linear_head_dim mamba_n_heads mamba_num_heads "
        "mamba_d_head mamba_head_dim mamba_d_state ssm_state_size state_size mamba_chunk_size chunk_size "
        "hidden_size_per_layer_input",
        16: "kv_lora_rank q_lora_rank index_head_dim true_hidden_size intra_bottleneck_size",
        64: "mamba_d_ssm",
        2: "num_experts_per_tok moe_topk moe_k top_k_experts",
        1: "n_group topk_group n_groups mamba_n_groups first_k_dense_replace",
        0: "num_kv_shared_layers",
        VOCABULARY: "vocab_size src_vocab_size tgt_vocab_size decoder_vocab_size vocab_size_per_layer_input entity_vocab_size",
    }.items()
    for name in names.split()
}
_IDS = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "decoder_start_token_id": 0}
# Where the defaults have no attention in their first layers, or fields that depend on each other.
_OWN_FIELDS = {
    "bamba": {"attn_layer_indices": [1, 3]},
    "dots1": {"n_shared_experts": 1},
    "gpt_neo": {"attention_types": [[["global", "local"], 2]], "window_size": 5},
    "granitemoehybrid": {"layer_types": ["mamba", "attention"] * 2},
    "jamba": {"attn_layer_period": 2, "attn_layer_offset": 1, "use_mamba_kernels": False},
    "lfm2": {"layer_types": ["conv", "full_attention"] * 2},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 2, "num_dense_layers": 1},
    "xmod": {"default_language": "en_XX"},
}


def _shrunk(config):
    """Give the fields that make a config tiny."""
    usual, accepted = config.to_dict(), inspect.signature(type(config)).parameters
    depth = getattr(config, "num_hidden_layers", None)
    fields = {}
    for name, value in usual.items():
        if name not in accepted:
            continue
        if isinstance(part := vars(config).get(name), hf.PreTrainedConfig):
            fields[name] = {"model_type": part.model_type, **_shrunk(part)}
        elif name in _SIZES and not isinstance(value, list):
            fields[name] = _SIZES[name]
        elif name in _IDS:
            fields[name] = _IDS[name]
        elif isinstance(value, list) and len(value) == depth and name in _SIZES:
            fields[name] = [_SIZES[name]] * _LAYERS
        elif isinstance(value, list) and len(value) == depth:
            fields[name] = [*value[: _LAYERS - 1], next((each for each in value if each != value[0]), value[0])]
    return fields | _OWN_FIELDS.get(config.model_type, {})


def make_tiny(family, folder, class_name=None, **fields):
    """Save the checkpoint, and return the model as `transformers` loads it."""
    model_class = getattr(hf, class_name or CLASSES[family])
    config_class = model_class.config_class
    config = config_class(**_shrunk(config_class()) | fields)
    with torch.device("meta"):
        assert model_class(config).num_parameters() < _MOST_WEIGHTS, "it stays large"
    torch.manual_seed(0)
    model = model_class(config)
    with torch.no_grad():  # fresh weights are so small that all attention would be even
        for parameter in model.parameters():
            if parameter.is_floating_point():
                parameter.add_(0.1 * torch.randn_like(parameter))
    model.save_pretrained(folder)
    fast_tokenizer("roberta" if config.is_encoder_decoder else "bytes").save(str(folder / "tokenizer.json"))
    marks = {"bos_token": "<s>", "eos_token": "</s>", "mask_token": "<mask>"}
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "TokenizersBackend", **marks})
    return model_class.from_pretrained(folder, attn_implementation="eager", experts_implementation="eager").eval()


@torch.no_grad()
def their_run(theirs, trace):
    ids = torch.tensor([trace.token_ids])
    target = {"decoder_input_ids": torch.tensor([trace.encodings["decoder"].ids])} if trace.target_tokens else {}
    options = {"output_attentions": True, "output_hidden_states": True, "use_cache": False}
    return theirs(input_ids=ids, attention_mask=torch.ones_like(ids), **target, **options)


def errors(model, theirs):
    """Give the largest differences from `transformers`, each relative to the largest value."""
    trace = model.run(TEXT, target=TARGET if model.config.decoder else None)
    output = their_run(theirs, trace)
    prefix = "encoder_" if model.config.decoder else ""
    sites = {"self": f"{prefix}attentions"}
    if model.config.decoder:
        sites |= {"decoder": "decoder_attentions", "cross": "cross_attentions"}
    states = [each.movedim(1, 0).movedim(2, 1) if len(each) > 1 else each for each in output[f"{prefix}hidden_states"]]
    pairs = {"stream": (torch.stack(trace.stream()[:-1]), torch.cat(states[:-1]).flatten(2))}
    for site, name in sites.items():
        config = model.config if site == "self" else model.config.decoder
        given = [each for each in output[name] if each is not None and each.numel()]
        pairs[site] = trace.weights(site)[config.attention_layers], torch.cat(given)
    if trace.logits is not None:
        pairs["logits"] = trace.logits, output.logits[0]
    return {name: float((ours - right).abs().max() / right.abs().max()) for name, (ours, right) in pairs.items()}


def open_tiny(family, folder, class_name=None, **fields):
    theirs = make_tiny(family, folder, class_name, **fields)
    return headscope.load(folder, device="cpu"), theirs
