"""Choosing a device, and living within its memory."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..language import listed, msg, sentences
from .errors import LoadError, TooLongError
from .memory import host_memory

_APPLE_IS_FULL = "MPS backend out of memory"  # English: torch's own words


def choose_device(name: str, dtype: torch.dtype = torch.float32) -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    available = [kind for kind, found in present.items() if found]
    able = [kind for kind in available if kind != "mps" or dtype != torch.float64]
    if name == "auto":
        return torch.device(able[0])
    if name not in available:
        raise LoadError(
            msg(
                "There is no {name} device here. Choose from auto, {devices}.",
                name=repr(name),
                devices=listed(available),
            )
        )
    if name not in able:
        raise LoadError(msg("Apple's GPUs have no float64. Use the cpu device for it, or another dtype."))
    return torch.device(name)


def free_bytes(device: torch.device) -> int:
    """Apple's GPUs share the machine's memory."""
    if device.type != "cuda":
        return host_memory().free
    release(device)
    return torch.cuda.mem_get_info(device)[0]


def release(device: torch.device) -> None:
    """Hand back a GPU's memory that dropped models have left. torch would keep it, and count it as taken."""
    if device.type != "cpu":
        gc.collect()
        torch.get_device_module(device).empty_cache()


@contextmanager
def within_gpu_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and _APPLE_IS_FULL not in str(error):
            raise
        advice = msg("Use a shorter text or a smaller model, or start with --dtype bfloat16 or --device cpu.")
        raise TooLongError(sentences(msg("The GPU has run out of memory."), advice)) from None
