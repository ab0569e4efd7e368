"""What the commands share."""

import io
import sys
from argparse import Namespace
from dataclasses import replace

from ..model.loading import load
from ..model.memory import default_budget
from ..model.model import Model


def load_model(arguments: Namespace) -> Model:
    model = load(arguments.model, device=arguments.device, max_tokens=arguments.max_tokens)
    return replace(model, memory=arguments.memory or default_budget())


def use_utf8_output() -> None:
    """A redirected stream on Windows would otherwise use a code page that can't hold every word."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
