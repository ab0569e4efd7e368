"""Giving a new encoder the vocabulary of an earlier one, so that token positions in links and lessons still hold.

python -m headscope.syntax.training.keep_vocabulary NEW EARLIER EMBEDDINGS DEV_TREES OUTPUT
"""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor

from ...model import native
from ...model.loading import assemble, load
from ...model.model import Model
from ...model.reading import read_lines
from ...model.tokenizing.by_word import WordTokenizer
from ...model.training.workspace import Workspace
from ..parser import require_parser
from ..treebank import read_trees
from .probes import measure
from .vocabulary import piece_features


def moved_table(table: Tensor, own: WordTokenizer, wanted: WordTokenizer, source: Model) -> Tensor:
    """A piece that both have keeps its row. Any other gets what its features predict, as an unseen piece does."""
    rows = {own.spelling(token_id): row for token_id, row in enumerate(table)}
    shared = torch.linalg.lstsq(piece_features(own, source), table).solution
    guesses = piece_features(wanted, source) @ shared
    spellings = list(map(wanted.spelling, range(len(guesses))))
    print(f"{sum(each in rows for each in spellings):,} of {len(spellings):,} pieces keep their rows", file=sys.stderr)
    return torch.stack([rows.get(spelling, guess) for spelling, guess in zip(spellings, guesses, strict=True)])


def main(new: str, earlier: str, embeddings: str, dev: str, output: str) -> None:
    model, wanted = load(new, device="cpu"), load(earlier, device="cpu").tokenizer
    assert isinstance(model.tokenizer, WordTokenizer) and isinstance(wanted, WordTokenizer)
    table = moved_table(model.network.token_table, model.tokenizer, wanted, load(embeddings, device="cpu"))
    tensors = model.network.state_dict() | {"blocks.token_table": table.half()}
    network = assemble(replace(model.config, vocab_size=len(table)), tensors, model.device, torch.float32)
    parser, moved = require_parser(model), replace(model, network=network, tokenizer=wanted, target_tokenizer=wanted)
    with TemporaryDirectory() as work:
        scores = measure(moved, parser, list(read_trees(read_lines(Path(dev)))), Workspace(Path(work)))
    parser = replace(parser, notes={**(parser.notes or {}), **scores})
    native.save_folder(Path(output), native.encoder_parts(network, wanted, model.origins or {}) | parser.parts())


if __name__ == "__main__":
    main(*sys.argv[1:])
