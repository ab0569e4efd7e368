"""`headscope export`: one sentence's attention as a file."""

import sys
from argparse import Namespace

from ..model.errors import InputError
from ..model.files import check_writable, write_whole
from ..model.memory import check_room
from ..model.sites import get_site
from ..panels.bench import Bench
from ..panels.files import FORMATS, weight_count
from ..panels.inputs import note_on_target
from ..panels.run import Run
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
    model.inputs.encode(arguments.text, arguments.pair)  # refuses a text that can't be read
    second = model.inputs.encode_target(arguments.target) if arguments.target is not None else None
    run, form = Run(model, Bench(), arguments.text, pair=arguments.pair, target=second), FORMATS[kind]
    count = weight_count(run, view.site if kind == "csv" else None)
    if arguments.words:  # pieces are merged before they are written
        count = int(count * (len(run.source.units) / len(run.source)) ** 2)
    form.check(count)
    check_room(run.nbytes(model.tracer.basic_hooks) + count * form.bytes_per_value, model.memory)
    write_whole(arguments.output, form.write(run, view))
    if note := note_on_target(run, view):
        print(note.text, file=sys.stderr)
