"""`headscope export`: one sentence's attention as a file."""

from argparse import Namespace

from ..analysis.maps import attention_maps
from ..model.errors import InputError
from ..model.files import check_writable, write_whole
from ..viz.exports import FORMATS, export
from .common import load_model


def run(arguments: Namespace) -> None:
    kind = arguments.output.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"The output must end in one of .{', .'.join(FORMATS)}, and {arguments.output.name} doesn't.")
    check_writable(arguments.output)
    trace = load_model(arguments).run(arguments.text, arguments.pair, arguments.target)
    view = attention_maps(trace, site=arguments.site, unit="word" if arguments.words else "piece")
    write_whole(arguments.output, export(kind, trace, view))
