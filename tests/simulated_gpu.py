"""A stand-in for Apple's GPU. It computes on the CPU, and refuses what that GPU does: float64, and mixed devices."""

import threading
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

GPU, CPU = torch.device("mps"), torch.device("cpu")
_SHAPE_ONLY = {"expand_as", "view_as", "reshape_as", "_has_compatible_shallow_copy_type"}
_INDEXING = {"__getitem__", "__setitem__"}
_AUTOGRAD = {"grad", "backward"}


def is_on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False) if tensor.layout == torch.strided else False


def _moved(tensor, to_gpu):
    if to_gpu and tensor.dtype == torch.float64:
        raise TypeError("Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64.")
    if tensor.layout == torch.strided:
        tensor.untyped_storage().on_gpu = to_gpu
    return tensor


def _tensors(values):
    return [each for each in tree_leaves(values) if isinstance(each, Tensor)]


def _to(tensor, *arguments, copy=False, **options):
    if arguments and isinstance(arguments[0], Tensor):
        arguments = GPU if is_on_gpu(arguments[0]) else arguments[0].device, arguments[0].dtype
    device, dtype, *_ = torch._C._nn._parse_to(*arguments, **options)
    if device and device.type == "meta":
        return tensor.to(device, dtype)
    to_gpu = device.type == "mps" if device else is_on_gpu(tensor)
    return _moved(tensor.to(dtype or tensor.dtype, copy=copy or to_gpu != is_on_gpu(tensor)), to_gpu)


def _check_devices(name, arguments, options):
    if name in _INDEXING:
        if not is_on_gpu(arguments[0]) and any(map(is_on_gpu, _tensors(arguments[1]))):
            raise RuntimeError("indices should be either on cpu or on the same device as the indexed tensor (cpu)")
        if name == "__getitem__" or not _tensors(arguments[1]):  # setting a slice is a copy
            return
        arguments = arguments[0], arguments[2]
    given = _tensors([arguments, options])
    if any(map(is_on_gpu, given)) and any(each.dim() and not is_on_gpu(each) for each in given):
        raise RuntimeError(f"Expected all tensors to be on the same device in {name}, but found mps:0 and cpu.")


class _Mode(TorchFunctionMode):
    def __torch_function__(self, function, _types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        first = next(iter(_tensors([arguments, options])), None)
        on_gpu = first is not None and is_on_gpu(first)
        if name == "__get__" and on_gpu:
            answers = {"device": GPU, "is_cpu": False, "is_mps": True}
            if function.__self__.__name__ in answers:
                return answers[function.__self__.__name__]
        if name in ("to", "cpu", "type_as"):
            return _to(*arguments, *[CPU] * (name == "cpu"), **options)
        if name in ("numpy", "__array__") and on_gpu:
            raise TypeError("can't convert mps:0 device type tensor to numpy. Use Tensor.cpu() first.")
        if name in _AUTOGRAD:
            return self._differentiate(function, arguments, options)
        if name not in ("copy_", "__set__", *_SHAPE_ONLY):
            _check_devices(name, arguments, options)
            on_gpu = on_gpu or any(map(is_on_gpu, _tensors([arguments, options])))
        if name == "tensor" or options.get("device") is not None:
            on_gpu = torch.device(options.get("device") or CPU).type == "mps"
            options |= {"device": CPU} if on_gpu else {}
        result = function(*arguments, **options)
        for tensor in _tensors(result) if on_gpu else ():
            _moved(tensor, True)
        return result

    @staticmethod
    def _differentiate(function, arguments, options):
        """A slope lies where its input does."""
        slopes = function(*arguments, **options)
        if slopes is None:
            return None
        inputs = _tensors(arguments[1])
        return tuple(
            each if each is None else _moved(each.clone(), is_on_gpu(of))
            for each, of in zip(slopes, inputs, strict=True)
        )


@contextmanager
def simulated_gpu():
    """A mode holds for one thread, so each that starts meanwhile enters its own."""
    start = threading.Thread._bootstrap_inner

    def start_in_mode(thread):
        with _Mode():
            start(thread)

    with ExitStack() as stack:
        stack.enter_context(patch.object(torch.backends.mps, "is_available", lambda: True))
        stack.enter_context(patch.object(torch.mps, "empty_cache", lambda: None))
        stack.enter_context(patch.object(threading.Thread, "_bootstrap_inner", start_in_mode))
        stack.enter_context(_Mode())
        yield
