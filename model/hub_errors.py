"""Saying why the Hugging Face hub didn't give what was asked, and what to try."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import httpx2
import huggingface_hub as hub
from huggingface_hub import errors

from ..language import msg, sentences
from .catalogue import split_revision
from .errors import LoadError, first_line


class Unavailable(LoadError):
    """The hub didn't give what was asked, whatever the model is like."""


class _RateLimited(Exception):
    pass


@contextmanager
def without_waiting() -> Iterator[None]:
    """Let a rate limit fail at once. The client would sleep for minutes, with no word in the app."""
    thread = threading.get_ident()

    def refuse(response: httpx2.Response) -> None:
        if response.status_code == 429 and threading.get_ident() == thread:  # the client is shared
            raise _RateLimited

    hooks = hub.get_session().event_hooks["response"]
    hooks.append(refuse)
    try:
        yield
    finally:
        hooks.remove(refuse)


def _refusal(name: str, error: errors.HfHubHTTPError) -> str:
    status = error.response.status_code
    # With a good token, a model that isn't there is a 404.
    if status == 401 and "authorization" in error.response.request.headers:
        return msg(
            "Hugging Face rejected your access token for {name}. Correct or unset HF_TOKEN, or run `hf auth login`.",
            name=name,
        )
    if isinstance(error, errors.RepositoryNotFoundError):
        return msg("No folder or public Hugging Face model is named {name}. Check the spelling.", name=repr(name))
    advice = msg("Check the spelling, and that you have access.") if status < 500 else msg("Try again later.")
    if status == 404 and split_revision(name)[1]:
        advice = msg("Check that it has that revision; a mirror may have only main.")
    return sentences(msg("Hugging Face refused {name} (HTTP {status}).", name=repr(name), status=status), advice)


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        try:
            yield
        except errors.LocalEntryNotFoundError as error:  # the client raises this for a refusal too
            raise error.__cause__ if isinstance(error.__cause__, errors.HfHubHTTPError) else error from None
    except LoadError:
        raise
    except _RateLimited:
        advice = msg("Wait a few minutes and try again. Signing in with `hf auth login` raises the limit.")
        raise Unavailable(
            sentences(msg("Hugging Face has had too many requests to send {name} (HTTP 429).", name=name), advice)
        ) from None
    except errors.OfflineModeIsEnabled:
        raise Unavailable(msg("HF_HUB_OFFLINE is set, so {name} can't be downloaded. Unset it.", name=name)) from None
    except errors.HFValidationError:
        raise Unavailable(
            msg("{name} is neither a folder nor a Hugging Face name such as openai-community/gpt2.", name=repr(name))
        ) from None
    except errors.GatedRepoError:
        raise Unavailable(
            msg("{name} is gated. Accept its terms on huggingface.co, then sign in with `hf auth login`.", name=name)
        ) from None
    except errors.RevisionNotFoundError:
        repository, revision = split_revision(name)
        raise Unavailable(
            msg(
                "{repository} has no branch, tag or commit named {revision}.",
                repository=repository,
                revision=repr(revision),
            )
        ) from None
    except errors.HfHubHTTPError as error:
        raise Unavailable(_refusal(name, error)) from None
    except (httpx2.TransportError, errors.LocalEntryNotFoundError, ConnectionError):
        raise Unavailable(
            msg("Can't reach Hugging Face to download {name}. Check the network, and try again.", name=name)
        ) from None
    except ImportError:
        raise Unavailable(
            msg(
                "Can't download {name} through a SOCKS proxy. Run `pip install socksio`, or unset ALL_PROXY.", name=name
            )
        ) from None
    except OSError as error:
        raise Unavailable(
            msg("Downloading {name} failed: {cause}. Try again.", name=name, cause=first_line(error))
        ) from None
    except RuntimeError as error:  # all that the Xet client raises
        advice = msg("Try again later, or set HF_HUB_DISABLE_XET=1 to download without Xet.")
        raise Unavailable(
            sentences(
                msg("Hugging Face's storage failed to send {name} ({cause}).", name=name, cause=first_line(error)),
                advice,
            )
        ) from None
    except Exception as error:  # the client trusts what it is sent, and so fails in many ways
        advice = msg("Check HF_ENDPOINT and any proxy, or sign in to your network.")
        raise Unavailable(
            sentences(
                msg(
                    "What came back for {name} isn't an answer from Hugging Face ({cause}).",
                    name=name,
                    cause=first_line(error),
                ),
                advice,
            )
        ) from None
