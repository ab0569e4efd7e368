"""A view as the parameters of a URL, and back."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any
from urllib.parse import quote_plus

from ..language import message_of, msg, transformed
from ..model.errors import InputError
from ..panels import Setting, View
from ..toys.recipe import is_toy, read_name
from ..toys.tasks import TASKS
from ..viz import shorten
from .menu import SETTINGS

LONGEST_VALUE = 12_000  # encoded characters; servers refuse much longer URLs
_OMITTED = "omitted"  # lists the settings that were too long
_KEPT = "kept"  # and their digests, by which the browser that entered them gets them back
_ALWAYS = (View.model, View.text, View.layer, View.head)


def write_link(view: View, keep: Callable[[str, str], None] | None = None) -> dict[str, str]:
    """`keep` is given the digest and the text of each value that is too long."""
    link = {}
    omitted = {}
    for name, setting in SETTINGS.items():
        if setting in _ALWAYS or view[setting] != setting.default:
            text = setting.codec.write(view[setting])
            if len(quote_plus(text[: LONGEST_VALUE + 1], errors="replace")) <= LONGEST_VALUE:
                link[name] = text
            else:
                omitted[name] = text
    if omitted:
        link[_OMITTED] = ",".join(omitted)
    if omitted and keep:
        digests = [sha256(text.encode(errors="replace")).hexdigest()[:16] for text in omitted.values()]
        link[_KEPT] = ",".join(digests)
        for digest, text in zip(digests, omitted.values(), strict=True):
            keep(digest, text)
    return link


def restored(link: Mapping[str, str], recall: Callable[[str], str | None]) -> dict[str, str]:
    """Put back the values that a link had to leave out, as far as `recall` finds them by their digests."""
    names = link.get(_OMITTED, "").split(",")
    digests = dict(zip(names, link.get(_KEPT, "").split(","), strict=False))
    found = {name: text for name, digest in digests.items() if name in SETTINGS and (text := recall(digest))}
    return {**link, **found, _OMITTED: ",".join(name for name in names if name not in found)}


def read_link(link: Mapping[str, str]) -> tuple[dict[Setting[Any], Any], list[str]]:
    """Read the settings that a link gives, with a notice for each that it couldn't."""
    values: dict[Setting[Any], Any] = {}
    notices: list[str] = []
    for name, text in link.items():
        if name == _OMITTED:
            lost = [each for each in text.split(",") if each in SETTINGS]
            notices += [
                msg("A link can't hold so long a value for {each}. Enter it again.", each=each) for each in lost
            ]
            values |= {SETTINGS[each]: "" for each in lost if isinstance(SETTINGS[each].default, str)}
        elif name == _KEPT:
            continue
        elif name not in SETTINGS:
            notices.append(msg("The link has an unknown parameter, {name}, which was ignored.", name=shorten(name, 40)))
        else:
            try:
                values[SETTINGS[name]] = SETTINGS[name].codec.read(text)
            except ValueError as error:
                notices.append(
                    refusal(
                        name, text, transformed(shorten(message_of(error), 120), lambda reason: reason.rstrip(".。"))
                    )
                )
    with suppress(InputError):  # loading the model says what is wrong with its name
        if is_toy(values.get(View.model, "")):  # it can't read the usual first sentence
            values.setdefault(View.text, TASKS[read_name(values[View.model])[0].task].samples[0])
    return values, notices


def refusal(name: str, text: str, reason: str) -> str:
    return msg(
        "The link's {name}={text} was replaced by the default: {reason}.",
        name=name,
        text=shorten(text, 40),
        reason=reason,
    )
