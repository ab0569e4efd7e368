"""What each sender writes, and the stream that a receiver reads when some of that comes from another text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..model.block import Block
from ..model.experiment import Experiment
from ..model.transformer import Transformer
from .graph import Graph

_FIRST = "blocks.0.hook_resid_pre"
_FINAL = "hook_final"


@dataclass(frozen=True)
class Streams:
    network: Transformer
    graph: Graph
    experiment: Experiment

    @property
    def hooks(self) -> list[str]:
        """What a run must record for `written`."""
        names = ["attn.hook_z", "hook_attn_out", "hook_mlp_out"]
        names += ["hook_attn_raw"] if self.network.output_norm("self", 0) else []
        return [_FIRST, *(f"blocks.{layer}.{name}" for layer in range(self.graph.depth) for name in names)]

    def _block(self, stage: int) -> Block:
        return self.network.blocks.block((stage - 1) // 2)

    def _is_off(self, part: str) -> bool:
        return part in self.experiment.parts_off(self.graph.config)

    def written(self, stage: int, recorded: Mapping[str, Tensor]) -> Tensor:
        """[sender, batch, token, d_model]: what a stage's senders add to the stream."""
        if stage == 0:
            return recorded[_FIRST][None]
        block = self._block(stage)
        if stage % 2 == 0:
            return recorded[f"{block.name}.hook_mlp_out"][None]
        z, together = recorded[f"{block.name}.attn.hook_z"], recorded[f"{block.name}.hook_attn_out"]
        matrices = block.attn.out.weight.to(z.dtype).T.unflatten(0, z.shape[2:])  # [head, d_head, d_model]
        heads = (z.flatten(0, 1).transpose(0, 1) @ matrices).unflatten(1, z.shape[:2])
        if any(off.layer == (stage - 1) // 2 for off in self.experiment.attention_layers):
            heads.zero_()
        elif isinstance(norm := block.output_norm("attn"), nn.RMSNorm) and not self._is_off("norm"):
            raw = recorded[f"{block.name}.hook_attn_raw"]
            heads *= norm.weight * (raw.square().mean(-1, keepdim=True) + (norm.eps or 0)).rsqrt()
        return heads.add_((together - heads.sum(0)) / len(heads))  # the heads share the projection's bias

    def all_written(self, recorded: Mapping[str, Tensor]) -> list[Tensor]:
        return [self.written(stage, recorded) for stage in range(2 * self.graph.depth + 1)]

    def norm_after(self, stage: int) -> nn.Module | None:
        """Give the norm that the whole stream passes through after a stage, as it does in a post-norm block."""
        if stage == 0 or self.graph.config.norm_placement != "post" or self._is_off("norm"):
            return None
        return getattr(self._block(stage), "ln1" if stage % 2 else "ln2")

    def mixed(self, kept: Tensor, others: Sequence[Tensor], changes: Sequence[Tensor]) -> Tensor:
        """[row, batch, token, d_model]: the stream after some stages, for each row of `kept`, [row, sender].

        `others` has each stage's sum for the other text. A kept sender's change from that is added to it.
        """
        stream = torch.zeros_like(others[0])[None]
        for stage, change in enumerate(changes):
            stream += others[stage]
            weights = kept[:, self.graph.senders_at(stage)]
            if weights.any():
                stream = stream + torch.tensordot(weights.to(change), change, 1)
            if norm := self.norm_after(stage):
                stream = norm(stream)
        return stream.expand(len(kept), -1, -1, -1)

    def outputs(self, reads: Sequence[str]) -> dict[str, int]:
        """Find the streams among a measure's hooks, which together are the output, and count the stages in each."""
        stages = {f"blocks.{layer}.hook_resid_post": 2 * layer + 3 for layer in range(self.graph.depth)}
        stages[_FINAL] = 2 * self.graph.depth + 1
        return {name: stages[name] for name in reads if name in stages}

    def as_read(self, name: str, stream: Tensor) -> Tensor:
        return self.network.blocks.final_norm(stream) if name == _FINAL else stream
