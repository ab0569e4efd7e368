"""`headscope export`: one sentence's attention as a file."""

import sys
from argparse import Namespace
from dataclasses import replace

from ..app_pages.downloads import FORMATS, value_count
from ..model.costs import lengths_of
from ..model.errors import InputError, TooLongError
from ..model.files import write_whole
from ..model.memory import check_room
from ..model.sites import get_site, site_names
from ..panels.run import Run
from ..panels.view import View
from ..panels.writing import note_on_answer
from ..scheduling.request import Results
from .common import load_model


def _check(run: Run, view: View, kind: str) -> None:
    """Refuse a file that is too large for its format, or for the memory."""
    model, form = run.model, FORMATS[kind]
    hooks, lengths = model.tracer.basic_hooks, lengths_of(run.encodings)
    tracing = model.room.trace_bytes(lengths, hooks) if run.is_long else model.room.run_bytes(lengths, hooks)
    check_room(tracing, model.memory)
    count = sum(value_count(run, view, site) for site in ([view.site] if kind == "csv" else site_names(model.config)))
    if view.unit == "word" and not run.is_long:  # pieces are merged before they are written
        count = int(count * (len(run.source.units) / len(run.source)) ** 2)
    form.check(count)
    check_room(tracing + count * form.bytes_per_value, model.memory)


def run(arguments: Namespace) -> None:
    kind = arguments.output.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"The output must end in one of .{', .'.join(FORMATS)}, and {arguments.output.name} doesn't.")
    model = load_model(arguments)
    site = get_site(model.config, arguments.site).name
    view = View({View.site: site, View.layer: 0, View.head: 0, View.unit: "word" if arguments.words else "piece"})
    model.inputs.encode(arguments.text, arguments.pair)  # refuses a text that can't be read
    target = model.inputs.encode_target(arguments.target) if arguments.target is not None else None
    run = Run(model, arguments.text, second_text=arguments.pair, target=target)
    form = FORMATS[kind]
    with Results().answering():
        try:
            _check(whole := replace(run, in_full=True), view, kind)
            run = whole
        except TooLongError:
            if not run.is_long:
                raise
            _check(run, view, kind)
        write_whole(arguments.output, form.write(run, view))
        if run.is_long:
            print(
                "All the weights wouldn't fit, so the file holds a summary: the attention between its sentences.",
                file=sys.stderr,
            )
        if note := note_on_answer(run, view):
            print(note.text, file=sys.stderr)
