"""`headscope train`."""

import sys
from argparse import Namespace

from ..model import native
from ..model.errors import InputError
from ..model.files import make_folder
from ..model.sites import check_index
from ..model.training.workspace import Workspace
from ..syntax.training.recipe import N_HEADS, Recipe, train
from ..syntax.training.taught_heads import read_taught_heads


def run(arguments: Namespace) -> None:
    output = arguments.output
    work = arguments.work or output / "unfinished"
    if arguments.base and arguments.embeddings:
        raise InputError("--embeddings is for a new encoder, and can't go with --base.")
    if arguments.method != "head" and not arguments.base:
        raise InputError("--tune and --probes-only need a pretrained model: give --base.")
    if arguments.method == "probes" and arguments.teacher:
        raise InputError("Probes learn from the treebanks alone, so --teacher can't go with --probes-only.")
    if arguments.teacher and not arguments.text:
        raise InputError("--teacher needs --text to label.")
    if arguments.width % 8:
        raise InputError(f"--width must be a multiple of 8, the number of heads, not {arguments.width}.")
    taught_heads = read_taught_heads(arguments.teach_heads, arguments.head_teacher)
    if arguments.base and taught_heads:
        raise InputError("--teach-heads is for a new encoder, and can't go with --base.")
    for head in taught_heads:
        check_index(head.layer, arguments.layers, "layer")
        check_index(head.head, N_HEADS, "head")
    native.refuse_if_taken(output)
    recipe = Recipe(
        treebanks=tuple(arguments.treebanks),
        dev=tuple(arguments.dev),
        teachers=tuple(arguments.teacher),
        taught_heads=tuple(taught_heads.items()),
        texts=tuple(arguments.text),
        taught_sentences=arguments.taught,
        **{
            name: getattr(arguments, name) for name in ("base", "method", "embeddings", "layers", "width", "vocabulary")
        },
        epochs=arguments.epochs,
        seed=arguments.seed,
        device=arguments.device,
        bfloat16=arguments.bfloat16,
    )
    for folder in output, work:
        make_folder(folder)
    parser = train(recipe, output, Workspace(work))
    if not arguments.work:
        Workspace(work).clear()
    score = f" Labelled F1 on the dev trees: {parser.notes['f1']}." if parser.notes else ""
    derived = " Its phrases are derived from dependencies." if parser.derived else ""
    print(f"Saved to {output}.{derived}{score}", file=sys.stderr)
