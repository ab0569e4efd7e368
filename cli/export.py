"""`headscope export`: one sentence's attention as a file."""

from argparse import Namespace

from ..model.errors import InputError
from ..model.files import check_writable, write_whole
from ..model.sites import get_site
from ..panels.files import FORMATS
from ..panels.run import FinishedRun
from ..panels.view import View
from .common import load_model


def run(arguments: Namespace) -> None:
    kind = arguments.output.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"The output must end in one of .{', .'.join(FORMATS)}, and {arguments.output.name} doesn't.")
    check_writable(arguments.output)
    model = load_model(arguments)
    view = View(
        site=get_site(model.config, arguments.site).name, layer=0, head=0, unit="word" if arguments.words else "piece"
    )
    trace = model.run(arguments.text, arguments.pair, arguments.target)
    write_whole(arguments.output, FORMATS[kind].write(FinishedRun(trace), view))
