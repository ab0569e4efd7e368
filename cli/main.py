"""The command line's grammar. Each command imports its own work, so `--help` answers at once."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from ..language import languages
from ..model.errors import HeadscopeError
from ..model.memory import read_size
from .destination import check_destination


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def _number(least: int, most: int = 10**9, kind: Callable[[str], float] = int) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most:,}, not {text}")
        return kind(text)

    return number


def _size(text: str) -> int:
    try:
        return read_size(text)
    except HeadscopeError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _add_common(parser: argparse.ArgumentParser, model: bool = True) -> None:
    # Absent unless given, so that a command's defaults don't undo a flag that came before its name.
    if model:
        parser.add_argument(
            "--model",
            default=argparse.SUPPRESS,
            help="a Hugging Face name, name@revision or a folder (default: bundled)",
        )
        parser.add_argument(
            "--max-tokens",
            type=_number(1),
            default=argparse.SUPPRESS,
            metavar="N",
            help="default: the model's own, up to 8192; with --shared, 512",
        )
        parser.add_argument(
            "--memory",
            type=_size,
            default=argparse.SUPPRESS,
            metavar="SIZE",
            help="for runs and their results, such as 4GB (default: a third of all)",
        )
        parser.add_argument(
            "--dtype",
            choices=("float32", "bfloat16", "float16", "float64"),
            default=argparse.SUPPRESS,
            help="of the weights; 16 bits halve their memory (default: float32)",
        )
    devices = "auto", "cpu", "cuda", "mps"
    parser.add_argument("--device", choices=devices, default=argparse.SUPPRESS, help="default: the best present")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="headscope", description="See what a Transformer does with your sentence. With no command, start the app."
    )
    parser.add_argument("--version", action="version", version=version("headscope"))
    parser.add_argument("--port", type=_number(1, 65535), metavar="N", help="default: 8501, or the next that is free")
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="H", help="the address to listen on (default: this machine only)"
    )
    parser.add_argument(
        "--behind-proxy", nargs="+", default=[], metavar="NAME", help="host names by which a proxy reaches a local app"
    )
    parser.add_argument("--shared", action="store_true", help="serve others: only the listed models, and no downloads")
    parser.add_argument(
        "--models", nargs="+", default=[], metavar="M", help="with --shared: models besides the bundled one"
    )
    parser.add_argument("--lessons", type=Path, metavar="FOLDER", help="offer your own lessons, a TOML file each")
    parser.add_argument("--no-browser", action="store_true", help="don't open a browser")
    _add_common(parser)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    export = commands.add_parser("export", help="save a sentence's attention as .html, .npz, .csv or .json")
    export.add_argument("text")
    export.add_argument("--output", type=Path, required=True, metavar="FILE")
    export.add_argument("--pair", help="an encoder's second sentence")
    export.add_argument("--target", help="an encoder-decoder's target (default: generated)")
    export.add_argument("--words", action="store_true", help="merge pieces into words")
    export.add_argument(
        "--site", choices=("self", "decoder", "cross"), default="self", help="which attention of an encoder-decoder"
    )

    parse = commands.add_parser("parse", help="a sentence a line in, a Penn tree a line out")
    parse.add_argument("file", type=Path, help='"-" is standard input')
    parse.add_argument("--pretokenized", action="store_true", help="words are already separated by spaces")
    parse.add_argument("--method", choices=("parser", "attention"), default="parser")
    parse.add_argument("--heads", nargs="+", metavar="L.H", help="the heads of the attention method, such as 7.10")

    heads = commands.add_parser("heads", help="rank heads against Penn trees or CoNLL-U")
    heads.add_argument("treebank", type=Path, help='"-" is standard input')
    heads.add_argument(
        "--direction",
        choices=("dependent", "head", "later"),
        help="which word of a dependency attends (default: dependent; in a decoder, later)",
    )

    errors = commands.add_parser("errors", help="count a parser's errors by kind")
    errors.add_argument(
        "gold", type=Path, nargs="+", metavar="GOLD", help="Penn trees; CoNLL-U for a parser that learnt from it"
    )
    errors.add_argument(
        "--predicted", type=Path, nargs="+", metavar="FILE", help="another parser's trees, in the same order"
    )
    errors.add_argument("--ablate", nargs="+", default=[], metavar="L.H", help="heads to switch off, such as 2.1")

    scan = commands.add_parser("scan", help="score every head over a file with a text on each line")
    pairs = commands.add_parser("pairs", help="score minimal pairs from CSV, TSV, .xlsx or JSON")
    layout = pairs.add_mutually_exclusive_group()
    layout.add_argument(
        "--columns", nargs=2, metavar=("GOOD", "BAD"), help="two columns by name or number, or two SyntaxGym conditions"
    )
    layout.add_argument(
        "--alternate", choices=("good-first", "bad-first"), default="", help="for a file with a sentence on each line"
    )
    for command in scan, pairs:
        command.add_argument("file", type=Path, help='"-" is standard input')
    for command in heads, errors, scan, pairs:
        command.add_argument("--output", type=Path, metavar="FILE.csv", help="default: standard output")

    for command, default in (parse, "chosen for the model"), (heads, "0"):
        command.add_argument(
            "--bias", type=_number(0, 100, float), metavar="L", help=f"right-branching bias (default: {default})"
        )
    for command in export, parse, heads, errors, scan, pairs:
        _add_common(command)
        command.add_argument(
            "--segment", action="store_true", help="cut Chinese, and other text without spaces, into words"
        )
    _add_train(commands.add_parser("train", help="train a parser on your treebank; run it again to resume"))
    _add_toy(commands.add_parser("toy", help="train a toy model from random weights, in seconds"))

    slides = commands.add_parser("slides", help="write a lesson as one offline HTML file")
    slides.add_argument("lesson", help="a built-in lesson's name, or a TOML file")
    slides.add_argument("--language", choices=languages(), default="en")
    slides.set_defaults(segment=True)  # as in the app
    slides.add_argument("--output", type=Path, required=True, metavar="FILE.html")
    return parser


def _add_toy(toy: argparse.ArgumentParser) -> None:
    toy.add_argument("task", help="translate, induction or brackets")
    toy.add_argument("--output", type=Path, required=True, metavar="FOLDER")
    for name, default in ("seed", 0), ("layers", 2), ("heads", 4):
        toy.add_argument(f"--{name}", type=int, default=default, metavar="N", help=f"default: {default}")
    toy.add_argument("--without", metavar="PART", help="positions, residual or norm")


def _add_train(train: argparse.ArgumentParser) -> None:
    train.add_argument("treebanks", type=Path, nargs="+", metavar="TREEBANK", help="files of Penn trees, or of CoNLL-U")
    train.add_argument("--output", type=Path, required=True, metavar="FOLDER")
    train.add_argument("--dev", type=Path, nargs="+", default=[], metavar="FILE", help="trees to score the result on")
    train.add_argument("--base", metavar="M", help="train a small head on this frozen model, instead of a new encoder")
    method = train.add_mutually_exclusive_group()
    method.add_argument(
        "--tune", dest="method", action="store_const", const="tune", help="tune --base with a LoRA adapter"
    )
    method.add_argument(
        "--probes-only",
        dest="method",
        action="store_const",
        const="probes",
        help="train only a probe on each layer of --base",
    )
    train.set_defaults(method="head")
    train.add_argument("--epochs", type=_number(1), default=6, metavar="N", help="default: 6")
    train.add_argument("--seed", type=_number(0), default=0, metavar="N")
    train.add_argument(
        "--work", type=Path, metavar="FOLDER", help="keep checkpoints here (default: in the output, until done)"
    )
    train.add_argument("--bfloat16", action="store_true", help="multiply in bfloat16: faster on hardware that has it")
    _add_common(train, model=False)
    new = train.add_argument_group("a new encoder")
    new.add_argument("--layers", type=_number(1, 48), default=6, metavar="N", help="default: 6")
    new.add_argument("--width", type=_number(16, 2048), default=256, metavar="N", help="a multiple of 8 (default: 256)")
    new.add_argument(
        "--vocabulary", type=_number(500), default=24000, metavar="N", help="pieces, at most (default: 24000)"
    )
    new.add_argument("--embeddings", metavar="M", help="start the embeddings from this model's")
    new.add_argument(
        "--teach-heads", nargs="+", default=[], metavar="L.H=SOURCE", help="a head of --head-teacher, or a relation"
    )
    new.add_argument("--head-teacher", metavar="M", help="the model whose heads are taught")
    train.add_argument(
        "--teacher",
        action="append",
        default=[],
        metavar="M",
        help="a model with a parser, to label the text; repeatable",
    )
    train.add_argument("--text", type=Path, nargs="+", default=[], metavar="FILE", help="plain text, a sentence a line")
    train.add_argument("--taught", type=_number(1), metavar="N", help="label only a random N sentences")


def main(argv: Sequence[str] | None = None) -> int:
    defaults = argparse.Namespace(
        model=None, device="auto", dtype="float32", max_tokens=None, memory=None, segment=False
    )
    arguments = build_parser().parse_args(argv, defaults)
    try:
        check_destination(arguments)
        import_module(f"headscope.cli.{arguments.command or 'serve'}").run(arguments)
        sys.stdout.flush()
    except HeadscopeError as error:
        print("headscope:", *str(error).splitlines(), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("headscope: interrupted.", file=sys.stderr)
        return 130
    except OSError as error:
        if not isinstance(error, BrokenPipeError):  # there the reader, such as `head`, has all it wants
            print(
                f"headscope: {error.filename or 'Writing the output failed'}: {error.strerror or error}.",
                file=sys.stderr,
            )
        with suppress(OSError):  # or Python would fail again on what is left in the buffer
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return 0
