"""Tiny random checkpoints of every family, saved by `transformers` itself."""

import io
import json
import re
from copy import deepcopy
from string import printable

import sentencepiece
import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CORPUS = [
    "The cat sat on the mat, and the dog ran home.",
    "She didn't say no when Mary and John went to the store!",
    "A quick brown fox jumps over the lazy dog 0123456789 times?",
] * 20
VOCABULARY = 400
_BERT = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 48}
_LLAMA = _BERT | {"num_key_value_heads": 2}
_T5 = {"d_model": 32, "d_kv": 12, "d_ff": 48, "num_layers": 2, "num_decoder_layers": 3, "num_heads": 4}
_T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 10, "decoder_start_token_id": 0}
_BART = {"d_model": 32, "encoder_layers": 2, "decoder_layers": 3, "encoder_attention_heads": 4}
_BART |= {"decoder_attention_heads": 2, "encoder_ffn_dim": 48, "decoder_ffn_dim": 40, "max_position_embeddings": 128}
_LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "rope_theta": 100.0}
_LLAMA3 |= {"original_max_position_embeddings": 32}
_MARIAN = {"scale_embedding": True, "activation_function": "swish", "pad_token_id": 2, "decoder_start_token_id": 2}

_YARN = {"rope_type": "yarn", "factor": 4.0, "rope_theta": 100.0, "original_max_position_embeddings": 64}
_IDS = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
_GEMMA = _LLAMA | _IDS | {"head_dim": 12, "query_pre_attn_scalar": 5, "sliding_window": 4}
_GEMMA3_ROPE = {"sliding_window_pattern": 3, "rope_scaling": {"rope_type": "linear", "factor": 8.0}}
_LONGROPE = {"rope_type": "longrope", "short_factor": [1.0, 1.5, 3.0], "long_factor": [2.0, 5.0, 9.0]}
_PHI3 = {"partial_rotary_factor": 0.75, "original_max_position_embeddings": 128, "max_position_embeddings": 1024}
_MODERNBERT = _BERT | _IDS | {"cls_token_id": 0, "sep_token_id": 2, "local_attention": 6, "num_hidden_layers": 4}
_BIASED = dict.fromkeys(["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"], True)
_OPT = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "ffn_dim": 48}
_QWEN_WINDOW = {"use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1}

# name: (class, config fields, tokenizer)
FAMILIES = {
    "bert": ("BertForMaskedLM", _BERT, "wordpiece"),
    "bert-untied": ("BertForMaskedLM", _BERT | {"tie_word_embeddings": False}, "wordpiece"),
    "bert-classifier": ("BertForSequenceClassification", _BERT, "wordpiece"),
    "distilbert": ("DistilBertForMaskedLM", {"dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 48}, "wordpiece"),
    "distilbert-bare": ("DistilBertModel", {"dim": 32, "n_layers": 2, "n_heads": 4, "hidden_dim": 48}, "wordpiece"),
    "roberta": ("RobertaForMaskedLM", _BERT | {"type_vocab_size": 1}, "roberta"),
    "xlm-roberta": ("XLMRobertaForMaskedLM", _BERT | {"type_vocab_size": 1}, "roberta"),
    "albert": (
        "AlbertForMaskedLM",
        _BERT | {"embedding_size": 16, "num_hidden_layers": 4, "num_hidden_groups": 2},
        "wordpiece",
    ),
    "camembert": ("CamembertForMaskedLM", _BERT | {"type_vocab_size": 1}, "roberta"),
    "electra": ("ElectraForMaskedLM", _BERT | {"embedding_size": 16}, "wordpiece"),
    "mpnet": ("MPNetForMaskedLM", _BERT, "wordpiece"),
    "modernbert": ("ModernBertForMaskedLM", _MODERNBERT, "roberta"),
    "modernbert-biased": ("ModernBertForMaskedLM", _MODERNBERT | _BIASED | {"classifier_pooling": "mean"}, "roberta"),
    "gpt2": (
        "GPT2LMHeadModel",
        {"n_embd": 32, "n_layer": 3, "n_head": 4, "bos_token_id": 2, "eos_token_id": 2},
        "bytes",
    ),
    "llama": ("LlamaForCausalLM", _LLAMA, "bytes"),
    "llama3": ("LlamaForCausalLM", _LLAMA | {"rope_parameters": _LLAMA3, "tie_word_embeddings": True}, "bytes"),
    "qwen2": ("Qwen2ForCausalLM", _LLAMA, "bytes"),
    "qwen3": ("Qwen3ForCausalLM", _LLAMA | {"head_dim": 16}, "bytes"),
    "qwen2-yarn": ("Qwen2ForCausalLM", _LLAMA | _QWEN_WINDOW | {"rope_parameters": _YARN}, "bytes"),
    "qwen3-window": ("Qwen3ForCausalLM", _LLAMA | _QWEN_WINDOW | {"head_dim": 16}, "bytes"),
    "mistral": ("MistralForCausalLM", _LLAMA | {"sliding_window": 5}, "bytes"),
    "gemma2": ("Gemma2ForCausalLM", _GEMMA | {"attn_logit_softcapping": 3.0, "final_logit_softcapping": 4.0}, "spaces"),
    "gemma3": ("Gemma3ForCausalLM", _GEMMA | _GEMMA3_ROPE, "spaces"),
    "phi3": ("Phi3ForCausalLM", _LLAMA | _IDS | {"sliding_window": 5}, "bytes"),
    "phi3-long": ("Phi3ForCausalLM", _LLAMA | _IDS | _PHI3 | {"rope_parameters": _LONGROPE}, "bytes"),
    "olmo2": ("Olmo2ForCausalLM", _LLAMA | _IDS, "bytes"),
    "opt": ("OPTForCausalLM", _OPT, "bytes"),
    "opt-narrow": ("OPTForCausalLM", _OPT | {"word_embed_proj_dim": 16, "do_layer_norm_before": False}, "bytes"),
    "neox": ("GPTNeoXForCausalLM", _BERT | {"rotary_pct": 0.5}, "bytes"),
    "neox-serial": ("GPTNeoXForCausalLM", _BERT | {"use_parallel_residual": False}, "bytes"),
    "t5": ("T5ForConditionalGeneration", _T5, "roberta"),
    "t5-gated": (
        "T5ForConditionalGeneration",
        _T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
        "roberta",
    ),
    "mt5": ("MT5ForConditionalGeneration", _T5, "roberta"),
    "bart": ("BartForConditionalGeneration", _BART, "roberta"),
    "marian": ("MarianMTModel", _BART | _MARIAN, "marian"),
}

_CLASSES = {"id2label": {0: "bad", 1: "fair", 2: "good"}}
_TASKS = {"text": "ForSequenceClassification", "tokens": "ForTokenClassification", "answer": "ForQuestionAnswering"}
_TUNED = "bert distilbert roberta xlm-roberta albert gpt2 llama qwen2 qwen3 neox t5 bart".split()
_TUNED += "camembert electra mpnet modernbert modernbert-biased gemma2 mistral phi3 olmo2 opt opt-narrow mt5".split()
_ENDS = {"t5": {"eos_token_id": 2}, "mt5": {"eos_token_id": 2}}
# Every head that `transformers` has for a family, named like "bert/tokens".
FINE_TUNED = {
    f"{family}/{task}": (name, fields | _ENDS.get(family, {}) | ({} if task == "answer" else _CLASSES), kind)
    for family in _TUNED
    for base, fields, kind in [FAMILIES[family]]
    for task, ending in _TASKS.items()
    if hasattr(hf, name := re.split("For|LMHead", base)[0] + ending)
} | {
    "gemma3/text": ("Gemma3TextForSequenceClassification", _GEMMA | _CLASSES, "spaces"),
    "bert/score": ("BertForSequenceClassification", _BERT | {"num_labels": 1}, "wordpiece"),
    "bert/several": (
        "BertForSequenceClassification",
        _BERT | _CLASSES | {"problem_type": "multi_label_classification"},
        "wordpiece",
    ),
}
CHAT_TEMPLATE = "{{ bos_token }}{% for m in messages %}<s>{{ m.role }}\n{{ m.content | trim }}</s>\n{% endfor %}{% if add_generation_prompt %}<s>assistant\n{% endif %}"
_LONG = {"max_position_embeddings": 8192}
_ALL = (
    FAMILIES
    | FINE_TUNED
    | {"chat": FAMILIES["llama"], "long": ("LlamaForCausalLM", _LLAMA | _LONG, FAMILIES["llama"][2])}
)
_ALL["long-encoder"] = "ModernBertForMaskedLM", _MODERNBERT | _LONG, "roberta"
_ALL["discriminator"] = "ElectraForPreTraining", _BERT | {"embedding_size": 32}, "wordpiece"


def make_checkpoint(family, folder, **save_options):
    class_name, fields, kind = _ALL[family]
    model_class = getattr(hf, class_name)
    torch.manual_seed(0)
    model = model_class(model_class.config_class(vocab_size=VOCABULARY, **deepcopy(fields)))
    with torch.no_grad():  # fresh biases are 0 and gains 1, which would hide a mistake in either
        for name, parameter in model.named_parameters():
            if not (family == "marian" and "embed_positions" in name):
                parameter.normal_(float(parameter.dim() == 1 and name.endswith("weight")), 0.2)
        getattr(model, "final_logits_bias", torch.zeros(1)).normal_()
    model.save_pretrained(folder, **save_options)
    if kind == "marian":
        _marian_tokenizer(folder)
    else:
        fast_tokenizer(kind).save(str(folder / "tokenizer.json"))
    if family in ("chat", "long"):
        write_json(folder / "tokenizer_config.json", {"chat_template": CHAT_TEMPLATE, "bos_token": "<s>"})
    return folder


def original(family, folder):
    return getattr(hf, _ALL[family][0]).from_pretrained(folder, attn_implementation="eager").eval()


def _wordpiece(vocabulary):
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    return tokenizer


def fast_tokenizer(kind):
    if kind == "wordpiece":
        specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
        # Left to itself, the trainer numbers these in hash order, and so learns another vocabulary each time.
        endings = sorted({f"##{letter}" for letter in re.findall(r"\B\w", " ".join(CORPUS).lower())})
        trainer = trainers.WordPieceTrainer(
            vocab_size=VOCABULARY, special_tokens=specials + endings, show_progress=False
        )
        learner = _wordpiece({})
        learner.train_from_iterator(CORPUS, trainer)
        tokenizer = _wordpiece(learner.get_vocab())
        tokenizer.add_special_tokens(specials)
        tokenizer.post_processor, tokenizer.decoder = (
            processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2)),
            decoders.WordPiece(),
        )
        return tokenizer
    if kind == "spaces":
        tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="never")
        specials = ["<bos>", "<pad>", "<eos>", "<unk>", "<mask>"]
        trainer = trainers.BpeTrainer(
            vocab_size=VOCABULARY, special_tokens=specials, initial_alphabet=list(printable), show_progress=False
        )
        tokenizer.train_from_iterator(CORPUS, trainer)
        tokenizer.post_processor = processors.TemplateProcessing("<bos> $A", "<bos> $A <bos> $B", [("<bos>", 0)])
        return tokenizer
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    options = {
        "special_tokens": ["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        "initial_alphabet": pre_tokenizers.ByteLevel.alphabet(),
    }
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=VOCABULARY, show_progress=False, **options))
    if kind == "roberta":
        tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), add_prefix_space=False)
    return tokenizer


def sentencepiece_model(**options):
    proto = io.BytesIO()
    options = {"vocab_size": 80, "hard_vocab_limit": False, "character_coverage": 1.0, "minloglevel": 2} | options
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(CORPUS), model_writer=proto, **options)
    return proto.getvalue()


def _marian_tokenizer(folder):
    vocabulary = {"</s>": 0, "<unk>": 1, "<pad>": 2, ">>de<<": 3}
    for name, size in ("source", 70), ("target", 90):
        proto = sentencepiece_model(vocab_size=size, model_type="bpe")
        (folder / f"{name}.spm").write_bytes(proto)
        processor = sentencepiece.SentencePieceProcessor(model_proto=proto)
        for piece in map(processor.id_to_piece, range(3, size)):
            vocabulary.setdefault(piece, len(vocabulary))
    write_json(folder / "vocab.json", vocabulary)


def write_json(path, values):
    path.write_text(json.dumps(values), encoding="utf-8")


def edit_config(folder, **fields):
    path = folder / "config.json"
    write_json(path, json.loads(path.read_text()) | fields)
