"""`headscope` with no command: start the app."""

import os
import socket
import sys
import threading
from argparse import Namespace
from pathlib import Path

from ..model.errors import InputError
from ..ui import flags, tuning

APP = Path(__file__).parent.parent / "app.py"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_WILDCARDS = ("0.0.0.0", "::")


def run(arguments: Namespace) -> None:
    models = [*arguments.models, *filter(None, [arguments.model])]
    _check_address(arguments.host, arguments.port)
    options = [f"--server.address={arguments.host}"]
    if arguments.port:
        options.append(f"--server.port={arguments.port}")
    if arguments.no_browser:
        options.append("--server.headless=true")
    if arguments.host in _WILDCARDS:
        # Given no address to print, Streamlit asks a web service for this machine's public one.
        options.append(f"--browser.serverAddress={socket.gethostname()}")
    if arguments.behind_proxy:
        options += [f"--server.allowedHosts={name}" for name in (*_LOOPBACK, *arguments.behind_proxy)]
    elif arguments.shared or arguments.host not in _LOOPBACK:
        options.append("--server.allowedHosts=*")  # others come by names that we can't know
    if arguments.shared:
        options.append("--client.showErrorDetails=none")
    elif arguments.host not in _LOOPBACK:
        print(
            "Warning: without --shared, anyone who can reach this port can open folders and start downloads.",
            file=sys.stderr,
        )
    app_flags = [f"--device={arguments.device}", f"--dtype={arguments.dtype}"]
    app_flags += [f"--allow={name}" for name in models]
    if arguments.max_tokens:
        app_flags.append(f"--max-tokens={arguments.max_tokens}")
    if arguments.memory:
        app_flags.append(f"--memory={arguments.memory / 1e6}MB")
    if arguments.shared:
        app_flags.append("--shared")
    if arguments.lessons:
        app_flags.append(f"--lessons={arguments.lessons.resolve()}")

    tuning.prepare()
    flags.use(app_flags)
    from streamlit.web import cli

    if arguments.shared or arguments.lessons or models or arguments.device != "auto":
        _warm_up()  # the host should learn of a bad name now, not from the class
    else:
        threading.Thread(target=_warm_up, daemon=True).start()  # torch loads while the browser opens
    try:
        cli.main(["run", os.fspath(APP), *options], prog_name="headscope")
    finally:
        from ..ui import server

        server.scheduler().stop_all()


def _warm_up() -> None:
    tuning.import_app()
    from ..app_pages.learn.lessons import offered_lessons  # only now, since these import torch
    from ..ui import models

    offered_lessons(flags.current().lessons)
    models.preload()


def _check_address(host: str, port: int | None) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port or 0), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "the name isn't known"
        raise InputError(f"Can't listen on {host}{f' port {port}' if port else ''}: {cause}.") from None
