"""`headscope export`: one sentence's attention as a file."""

from argparse import Namespace

from headscope.analysis.view import attention_view
from headscope.cli.common import load_model
from headscope.model.errors import InputError
from headscope.model.files import check_writable, write_whole
from headscope.viz.exports import FORMATS, export


def run(arguments: Namespace) -> None:
    kind = arguments.output.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"The output must end in one of .{', .'.join(FORMATS)}, and {arguments.output.name} doesn't.")
    check_writable(arguments.output)
    trace = load_model(arguments).run(arguments.text, arguments.pair, arguments.target)
    view = attention_view(trace, site=arguments.site, unit="word" if arguments.words else "piece")
    write_whole(arguments.output, export(kind, trace, view))
