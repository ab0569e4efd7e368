"""A block small enough to check by hand. Its weights are made up, and the model's own Block computes it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..language import msg, msg_in
from ..model.config import Config
from ..model.experiment import Experiment
from ..model.loading import assemble
from ..model.network import Batch, Resume, Tokens
from ..model.runner import run_batch

# A translation is any sentence of four words, whose first is tied to its second and whose last can be left out.
WORDS = (
    msg_in("example block", "the"),
    msg_in("example block", "cat"),
    msg_in("example block", "sat"),
    msg_in("example block", "down"),
)
LIMIT = 20
CONFIG = Config(1, d_model=4, n_layers=1, n_heads=2, d_head=2, d_mlp=4, n_positions=4, qkv_bias=False, out_bias=False)
# As the 2017 paper writes them: a row of X times W. A number after Q, K or V is the head.
GIVEN: dict[str, list[list[float]]] = {
    "X": [[1, 0, 1, 0], [0, 2, 0, 1], [1, 1, 0, 2], [0, 0, 2, 1]],
    "W_Q0": [[1, 0], [0, 1], [1, 0], [0, 0]],
    "W_K0": [[0, 1], [1, 0], [0, 0], [0, 1]],
    "W_V0": [[1, 0], [0, 1], [0, 0], [1, 0]],
    "W_Q1": [[0, 1], [0, 0], [0, 0], [1, 0]],
    "W_K1": [[1, 0], [0, 0], [1, 0], [0, 1]],
    "W_V1": [[0, 1], [1, 0], [2, 0], [0, -1]],
    "W_O": [[1, 0, 0, 0], [0, 1, 0, -1], [0, 0, 1, 0], [1, 0, 0, 1]],
    "gain_1": [[1, 1, 1, 1]],
    "bias_1": [[0, 0, 0, 0]],
    "W_1": [[1, 0, -1, 0], [0, 1, 0, -1], [1, -1, 0, 0], [0, 0, 1, 1]],
    "b_1": [[0, 0, 0.5, 0]],
    "W_2": [[1, 0, 0, 1], [0, -1, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 1]],
    "b_2": [[0, 0, 0, 0]],
    "gain_2": [[1, 1, 1, 1]],
    "bias_2": [[0, 0, 0, 0]],
}
_RESULTS = {
    "X_mha": "hook_attn_out",
    "X_add_1": "hook_attn_sum",
    "X_norm_1": "hook_resid_mid",
    "before_ReLU": "mlp.hook_pre",
    "after_ReLU": "mlp.hook_post",
    "X_ff": "hook_mlp_out",
    "X_add_2": "hook_mlp_sum",
    "X_norm_2": "hook_resid_post",
}


class Edit(NamedTuple):
    matrix: str
    row: int
    column: int
    value: float

    def __str__(self) -> str:
        return f"{self.matrix}.{self.row}.{self.column}={self.value:g}"


def read_edit(text: str) -> Edit:
    found = re.fullmatch(r"(\w+)\.([0-3])\.([0-3])=(-?[0-9]{1,2}(?:\.[0-9]{1,2})?)", text)
    if not found or found[1] not in GIVEN:
        raise ValueError(msg("it must look like {example}", example="W_Q0.1.0=2.5"))
    edit = Edit(found[1], int(found[2]), int(found[3]), float(found[4]))
    if edit.row >= len(GIVEN[edit.matrix]) or edit.column >= len(GIVEN[edit.matrix][0]) or abs(edit.value) > LIMIT:
        raise ValueError(msg("it must name a cell of the matrix, and a number from -{limit} to {limit}", limit=LIMIT))
    return edit


def _tensors(given: dict[str, Tensor]) -> dict[str, Tensor]:
    ours = {f"attn.{each.lower()}.weight": torch.cat([given[f"W_{each}0"], given[f"W_{each}1"]], 1).T for each in "QKV"}
    ours["attn.out.weight"] = given["W_O"].T
    for number, layer in (1, "up"), (2, "down"):
        ours |= {f"mlp.{layer}.weight": given[f"W_{number}"].T, f"mlp.{layer}.bias": given[f"b_{number}"][0]}
        ours |= {f"ln{number}.weight": given[f"gain_{number}"][0], f"ln{number}.bias": given[f"bias_{number}"][0]}
    return {"blocks.token_table": torch.zeros(1, 4)} | {f"blocks.layers.0.{name}": each for name, each in ours.items()}


def worked(edits: Sequence[Edit], tokens: int, masked: bool) -> dict[str, Tensor]:
    """Every matrix by name, given or computed."""
    found = {name: torch.tensor(rows, dtype=torch.float64) for name, rows in GIVEN.items()}
    for matrix, row, column, value in edits:
        found[matrix][row, column] = value
    found["X"] = found["X"][:tokens]
    batch, start = Batch(Tokens(torch.zeros(1, tokens).long(), (tokens,))), Resume("blocks", 0, found["X"][None])

    def run(causal: bool, *off: str) -> dict[str, Tensor]:
        network = assemble(replace(CONFIG, causal=causal), _tensors(found), torch.device("cpu"), torch.float64)
        kept = run_batch(network, batch, None, experiment=Experiment(off=off), resume=start)
        return {name.removeprefix("blocks.0."): value[0] for name, value in kept.items()}

    # The block scales and masks in one step, so the scores before each come from runs without it.
    whole, unmasked, unscaled = run(masked), run(False), run(False, "scaling")
    for head in range(CONFIG.n_heads):
        found |= {f"{each}{head}": whole[f"attn.hook_{each.lower()}"][:, head] for each in "QKVZ"}
        found[f"KT{head}"] = found[f"K{head}"].T
        stages = {"scores": unscaled, "scaled": unmasked, "masked": whole}
        found |= {f"{stage}{head}": kept["attn.hook_attn_scores"][head] for stage, kept in stages.items()}
        found[f"weights{head}"] = whole["attn.hook_pattern"][head]
    found["concat"] = whole["attn.hook_z"].flatten(1)
    return found | {name: whole[hook] for name, hook in _RESULTS.items()}
