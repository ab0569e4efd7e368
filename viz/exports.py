"""The files that hold a whole run. docs/formats.md describes them."""

import io
import json
from typing import Any

import numpy as np
from torch import Tensor

from ..analysis.maps import attention_maps
from ..model.trace import Trace
from .tables import FORMAT_VERSION, MAX_TEXT_VALUES, check_size


def _contents(trace: Trace, unit: str) -> dict[str, Any]:
    maps = attention_maps(trace, unit=unit)
    contents = {
        "format_version": FORMAT_VERSION,
        "model": trace.model.described,
        "experiment": str(trace.experiment),
        "unit": unit,
        "tokens": trace.tokens,
        "token_ids": trace.token_ids,
        "labels": [tick.label for tick in maps.queries],
        "attention": maps.values.float(),
        "residual_norms": trace.residual_norms.float(),
    }
    if trace.config.decoder:
        decoder, cross = (attention_maps(trace, site=site, unit=unit) for site in ("decoder", "cross"))
        contents["target_labels"] = [tick.label for tick in decoder.keys]
        contents |= {"decoder_attention": decoder.values.float(), "cross_attention": cross.values.float()}
    return contents


def trace_json(trace: Trace, unit: str = "piece") -> bytes:
    contents = _contents(trace, unit)
    count = sum(value.numel() for name, value in contents.items() if name.endswith("attention"))
    check_size(count, MAX_TEXT_VALUES, "JSON")
    return json.dumps(contents, ensure_ascii=False, separators=(",", ":"), default=Tensor.tolist).encode()


def trace_npz(trace: Trace, unit: str = "piece") -> bytes:
    buffer = io.BytesIO()
    arrays: dict[str, Any] = {name: np.asarray(value) for name, value in _contents(trace, unit).items()}
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
