"""The files that hold a whole run. docs/formats.md describes them."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import Tensor

from ..analysis.maps import AttentionMaps, attention_maps
from ..model.trace import Trace
from .tables import FORMAT_VERSION, MAX_TEXT_VALUES, check_size

Summaries = Mapping[str, AttentionMaps] | None  # by site; a long text's, in place of all its weights
_WEIGHTS = "attention", "decoder_attention", "cross_attention"
_SUMMARY = "A summary of a long text. Each row and column is a passage, or several neighbours; spans gives their tokens."  # English


def _contents(trace: Trace, unit: str, summaries: Summaries) -> dict[str, Any]:
    def maps_of(site: str) -> AttentionMaps:
        return summaries[site] if summaries else attention_maps(trace, site=site, unit=unit)

    maps = maps_of("self")
    contents = {
        "format_version": FORMAT_VERSION,
        "model": trace.model.described,
        "experiment": str(trace.experiment),
        "unit": maps.unit,
        "tokens": trace.tokens,
        "token_ids": trace.token_ids,
        "labels": [tick.label for tick in maps.queries],
        "attention": maps.values.float(),
        "residual_norms": trace.residual_norms.float(),
    }
    if trace.config.no_attention:
        contents["layers_without_attention"] = list(trace.config.no_attention)
    if trace.config.decoder:
        decoder, cross = maps_of("decoder"), maps_of("cross")
        contents["target_labels"] = [tick.label for tick in decoder.keys]
        contents |= {"decoder_attention": decoder.values.float(), "cross_attention": cross.values.float()}
    if summaries:
        contents |= {"summary": f"{_SUMMARY} {maps.note}", "spans": [(tick.start, tick.end) for tick in maps.queries]}
    return contents


def trace_json(trace: Trace, unit: str = "piece", summaries: Summaries = None) -> bytes:
    contents = _contents(trace, unit, summaries)
    count = sum(contents[name].numel() for name in _WEIGHTS if name in contents)
    check_size(count, MAX_TEXT_VALUES, "JSON")
    return json.dumps(contents, ensure_ascii=False, separators=(",", ":"), default=Tensor.tolist).encode()


def trace_npz(trace: Trace, unit: str = "piece", summaries: Summaries = None) -> bytes:
    buffer = io.BytesIO()
    arrays: dict[str, Any] = {name: np.asarray(value) for name, value in _contents(trace, unit, summaries).items()}
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
