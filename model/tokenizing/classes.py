"""The tokenizer classes that we implement. As in `transformers`, a class fixes how text is cut, whatever is saved."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers

from ..checkpoint import Settings
from .vocabularies import Vocabulary

_QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_NOT_USED = "<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"


def _word_piece(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    unknown = options.get("unk_token")
    tokenizer = Tokenizer(models.WordPiece(vocabulary.pieces, unk_token=str(unknown)))
    tokenizer.normalizer = normalizers.BertNormalizer(
        handle_chinese_chars=options.get("tokenize_chinese_chars", True),
        strip_accents=options.get("strip_accents"),
        lowercase=options.get("do_lower_case", True),
    )
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    return tokenizer


def _bytes(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(vocabulary.pieces, vocabulary.merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=options.get("add_prefix_space", False))
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _neox(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    tokenizer = _bytes(vocabulary, options)
    tokenizer.normalizer = normalizers.NFC()
    return tokenizer


def _qwen(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    tokenizer = _neox(vocabulary, options)
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=options.get("add_prefix_space", False), use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Split(Regex(_QWEN_WORDS), "isolated"), as_bytes])
    return tokenizer


def _llama(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    tokenizer = Tokenizer(models.BPE(vocabulary.pieces, vocabulary.merges, fuse_unk=True, byte_fallback=True))
    steps, space = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()], "never"
    if options.get("add_prefix_space", True):
        steps.append(decoders.Strip(content=" ", left=1))
        space = "always" if options.get("legacy") else "first"  # "always" puts one after each special token too
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=space, split=False)
    tokenizer.decoder = decoders.Sequence(steps)
    return tokenizer


def _gemma(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    unknown = str(options.get("unk_token"))
    tokenizer = Tokenizer(
        models.BPE(vocabulary.pieces, vocabulary.merges, unk_token=unknown, fuse_unk=True, byte_fallback=True)
    )
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    return tokenizer


def _unigram(vocabulary: Vocabulary, unknown_id: int, spaced: bool, *first: normalizers.Normalizer) -> Tokenizer:
    tokenizer, space = Tokenizer(models.Unigram(vocabulary.pieces, unknown_id)), "always" if spaced else "never"
    mapping = [normalizers.Precompiled(vocabulary.character_map)] if vocabulary.character_map else []
    tokenizer.normalizer = normalizers.Sequence([*first, *mapping])
    marks = pre_tokenizers.Metaspace(prepend_scheme=space)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), marks])
    tokenizer.decoder = decoders.Metaspace(prepend_scheme=space)
    return tokenizer


def _t5(vocabulary: Vocabulary, _options: Settings) -> Tokenizer:
    return _unigram(vocabulary, 2, True)


def _xlm_roberta(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    return _unigram(vocabulary, 3, options.get("add_prefix_space", True))


def _camembert(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    unknown = (at for at, (piece, _) in enumerate(vocabulary.pieces) if piece == str(options.get("unk_token")))
    return _unigram(vocabulary, next(unknown, 0), options.get("add_prefix_space", True))


def _albert(vocabulary: Vocabulary, options: Settings) -> Tokenizer:
    steps: list[normalizers.Normalizer] = [normalizers.Replace("``", '"'), normalizers.Replace("''", '"')]
    if not options.get("keep_accents"):
        steps += [normalizers.NFKD(), normalizers.StripAccents()]
    if options.get("do_lower_case", True):
        steps.append(normalizers.Lowercase())
    return _unigram(vocabulary, 1, options.get("add_prefix_space", True), *steps)


Scored = list[tuple[str, float]]


def sentinels(options: Settings) -> list[str]:
    return [f"<extra_id_{number}>" for number in range(options.get("extra_ids", 0))]


def _with_sentinels(pieces: Scored, options: Settings) -> Scored:
    return [*pieces, *((token, 0.0) for token in reversed(sentinels(options)))]


def _in_fairseq_order(pieces: Scored, options: Settings) -> Scored:
    *first, mask = ((str(options.get(f"{name}_token")), 0.0) for name in ("bos", "pad", "eos", "unk", "mask"))
    return [*first, *pieces[3:], mask]


def _in_camembert_order(pieces: Scored, options: Settings) -> Scored:
    pad, unknown, mask = ((str(options.get(f"{name}_token")), 0.0) for name in ("pad", "unk", "mask"))
    return [(_NOT_USED[0], 0.0), pad, (_NOT_USED[1], 0.0), unknown, (_NOT_USED[2], -100.0), *pieces[1:], mask]


class TokenizerClass(NamedTuple):
    kind: str  # of vocabulary
    files: tuple[str, ...]  # that hold the vocabulary where there is no tokenizer.json
    build: Callable[[Vocabulary, Settings], Tokenizer]
    defaults: Mapping[str, object]
    frames: tuple[str, str] | None = None  # the tokens round one text and round a pair, if the class fixes them
    keeps_saved_frames: bool = True
    renumber: Callable[[Scored, Settings], Scored] | None = None  # where ids aren't SentencePiece's own


def _named(**tokens: str) -> dict[str, object]:
    return {f"{name}_token": token for name, token in tokens.items()}


_MERGES, _END = ("vocab.json", "merges.txt"), "<|endoftext|>"
_BERT_TOKENS = _named(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_ROBERTA_TOKENS = _named(bos="<s>", eos="</s>", unk="<unk>", sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_BERT_FRAMES = "cls $A sep", "cls $A sep $B:1 sep:1"
_ROBERTA_FRAMES = "cls $A sep", "cls $A sep sep $B sep"  # English
_FAIRSEQ_FRAMES = "bos $A eos", "bos $A eos eos $B eos"  # English
_BERT = TokenizerClass("WordPiece", ("vocab.txt",), _word_piece, _BERT_TOKENS, _BERT_FRAMES, False)
_ROBERTA = TokenizerClass("BPE", _MERGES, _bytes, _ROBERTA_TOKENS, _ROBERTA_FRAMES, False)

CLASSES = {
    "AlbertTokenizer": TokenizerClass(
        "Unigram",
        ("spiece.model",),
        _albert,
        _BERT_TOKENS | _named(bos="[CLS]", eos="[SEP]", unk="<unk>", pad="<pad>"),
        _BERT_FRAMES,
    ),
    "BartTokenizer": _ROBERTA,
    "BertTokenizer": _BERT,
    "CamembertTokenizer": TokenizerClass(
        "Unigram",
        ("sentencepiece.bpe.model",),
        _camembert,
        _ROBERTA_TOKENS
        | {
            "mask_token": AddedToken("<mask>", lstrip=True, special=True),
            "usual_extra_tokens": [AddedToken(each, special=True) for each in _NOT_USED],
        },
        _FAIRSEQ_FRAMES,
        False,
        _in_camembert_order,
    ),
    "DistilBertTokenizer": _BERT,
    "ElectraTokenizer": _BERT,
    "GemmaTokenizer": TokenizerClass(
        "BPE", ("tokenizer.model",), _gemma, _named(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>")
    ),
    "GPT2Tokenizer": TokenizerClass("BPE", _MERGES, _bytes, _named(bos=_END, eos=_END, unk=_END)),
    "GPTNeoXTokenizer": TokenizerClass(
        "BPE", _MERGES, _neox, _named(bos=_END, eos=_END, unk=_END, pad="<|padding|>"), keeps_saved_frames=False
    ),
    "LlamaTokenizer": TokenizerClass("BPE", ("tokenizer.model",), _llama, _named(bos="<s>", eos="</s>", unk="<unk>")),
    "MPNetTokenizer": TokenizerClass(
        "WordPiece",
        ("vocab.txt",),
        _word_piece,
        _ROBERTA_TOKENS | {"unk_token": "[UNK]", "mask_token": AddedToken("<mask>", lstrip=True, special=True)},
        _ROBERTA_FRAMES,
        False,
    ),
    "Qwen2Tokenizer": TokenizerClass(
        "BPE", _MERGES, _qwen, _named(eos=_END, unk=_END, pad=_END) | {"plain_special_tokens": True}
    ),
    "RobertaTokenizer": _ROBERTA,
    "T5Tokenizer": TokenizerClass(
        "Unigram",
        ("spiece.model",),
        _t5,
        _named(eos="</s>", unk="<unk>", pad="<pad>") | {"extra_ids": 100},
        ("$A eos", "$A eos $B eos"),
        False,
        _with_sentinels,
    ),
    "XLMRobertaTokenizer": TokenizerClass(
        "Unigram",
        ("sentencepiece.bpe.model",),
        _xlm_roberta,
        _ROBERTA_TOKENS,
        _FAIRSEQ_FRAMES,
        False,
        _in_fairseq_order,
    ),
}
AS_SAVED = ("PreTrainedTokenizer", "TokenizersBackend")  # these run tokenizer.json as it is
MARIAN = "MarianTokenizer"
ALWAYS_AS_SAVED = "mistral", "modernbert", "olmo2", "phi3"  # families, whatever class they name

# For a checkpoint that names no class. Any other family's tokenizer.json runs as it is.
FAMILY_CLASSES = {
    "albert": "AlbertTokenizer",
    "bart": "RobertaTokenizer",
    "bert": "BertTokenizer",
    "camembert": "CamembertTokenizer",
    "distilbert": "BertTokenizer",
    "electra": "BertTokenizer",
    "gemma2": "GemmaTokenizer",
    "gemma3_text": "GemmaTokenizer",
    "gpt2": "GPT2Tokenizer",
    "gpt_neox": "GPTNeoXTokenizer",
    "marian": MARIAN,
    "mpnet": "MPNetTokenizer",
    "mt5": "T5Tokenizer",
    "opt": "GPT2Tokenizer",
    "qwen2": "Qwen2Tokenizer",
    "qwen3": "Qwen2Tokenizer",
    "roberta": "RobertaTokenizer",
    "t5": "T5Tokenizer",
    "xlm-roberta": "XLMRobertaTokenizer",
}
