"""`headscope parse`: one line of output for each line of input."""

import sys
from argparse import Namespace
from itertools import chain, islice

from ..model.errors import InputError
from ..model.progress import progress_bar, report
from ..model.reading import read_texts
from ..model.scripts import cannot_read
from ..model.sites import check_head, parse_head
from ..syntax.corpus import process
from ..syntax.induction import PHRASE, TAG, Induction, default_induction, induce
from ..syntax.parser import require_parser
from ..syntax.tree import Bracket, Tree, unescape
from .common import load_model, unread_script, use_utf8_output


def run(arguments: Namespace) -> None:
    use_utf8_output()
    lines = read_texts(arguments.file.name, arguments.file)
    lines = chain(list(islice(lines, 1)), lines)  # a missing file is reported before the model loads
    model = load_model(arguments)

    def words_of(line: str) -> list[str]:
        if arguments.pretokenized:
            return [unescape(word) for word in line.split()]
        return model.tokenizer.words_of(line)

    if arguments.method == "parser":
        if arguments.heads or arguments.bias is not None:
            raise InputError("--heads and --bias belong to --method attention.")
        parser = require_parser(model)
        if parser.is_probe:
            print(parser.note_on_probe, file=sys.stderr)
        trees = process(model, lines, words_of, lambda read: read.tree, parser=parser)
    else:
        default = default_induction(model)
        heads = tuple(map(parse_head, arguments.heads)) if arguments.heads else default.heads
        for head in heads:
            check_head(model.config, head)
        induction = Induction(heads, default.bias if arguments.bias is None else arguments.bias)
        depth = 1 + max(head.layer for head in heads)
        trees = process(
            model,
            lines,
            words_of,
            lambda read: induce(read.attention, read.encoding, induction),
            attention_layers=depth,
        )

    flat = foreign = 0
    for number, (line, tree) in enumerate(progress_bar("Parsing", "lines", trees), 1):
        if cannot_read(model, line):
            foreign += 1
            if foreign == 1:
                report(f"Warning: line {number} is in {unread_script(model)}.")
        if not isinstance(tree, InputError):
            print(tree)
        elif words := words_of(line):
            flat += 1
            report(f"Line {number}: {tree}")
            print(Tree.of(words, [TAG] * len(words), [Bracket(PHRASE, 0, len(words))]))
        else:
            print()
    if foreign > 1:
        print(f"Lines in such a script: {foreign:,}.", file=sys.stderr)
    if flat:
        print(f"Sentences over a limit, written as flat trees: {flat}.", file=sys.stderr)
