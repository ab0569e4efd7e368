"""A new model's vocabulary, and a description of each piece to start its embedding from."""

import io
from collections.abc import Iterable, Sequence

import torch
from sentencepiece import SentencePieceTrainer
from torch import Tensor

from ...model.model import Model
from ...model.tokenizing.by_word import WordTokenizer
from ...model.words import plain_word

MIN_VOCABULARY = 500  # the 256 bytes, and room for an alphabet


def train_vocabulary(sentences: Iterable[Sequence[str]], size: int) -> bytes:
    """A cased SentencePiece model that spells anything it doesn't know in bytes."""
    proto = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=(" ".join(map(plain_word, words)) for words in sentences),
        model_writer=proto,
        model_type="bpe",
        vocab_size=size,
        hard_vocab_limit=False,  # a small treebank gets a smaller vocabulary
        byte_fallback=True,
        character_coverage=0.9999,
        normalization_rule_name="identity",
        split_by_unicode_script=False,  # keeps n't and 's whole
        minloglevel=2,
    )
    return proto.getvalue()


def piece_features(tokenizer: WordTokenizer, source: Model | None) -> Tensor:
    """[vocabulary, feature]: each piece's shape, and how a pretrained model embeds its letters."""
    processor = tokenizer.processor
    rows = []
    for token_id in range(processor.get_piece_size()):
        spelling = tokenizer.spelling(token_id)
        is_text = not (processor.is_byte(token_id) or processor.is_control(token_id) or processor.is_unknown(token_id))
        text = spelling.lstrip("▁") if is_text else ""
        shape = spelling[0] != "▁", text[:1].isupper(), text[1:].isupper(), any(c.isdigit() for c in text)
        row = [4.0 * torch.tensor(shape)]  # weighted, as they are few among the embedding's hundreds
        if source is not None:
            table = source.network.token_table
            pieces = source.tokenizer.encode(text).pieces if text else ()
            ids = [piece.id for piece in pieces if piece.span and not piece.unknown]
            # The last piece counts extra, since endings tell most about a word's class.
            row.append((table[ids].mean(0) + table[ids[-1]] if ids else 2 * table.mean(0)).cpu())
        rows.append(torch.cat(row))
    features = torch.stack(rows)
    if source is not None:
        features[:, 4:] -= features[:, 4:].mean(0)
        features[:, 4:] /= features[:, 4:].std()
    return features
