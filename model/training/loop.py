"""The optimisation loop, with checkpoints."""

import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..progress import progress_bar
from .workspace import Workspace

CHECKPOINT_SECONDS = 60.0
_WARM_UP, _COOL_DOWN = 0.04, 0.7  # shares of the run


class Muon(torch.optim.Optimizer):
    """Momentum with each matrix's update made orthogonal (Jordan et al. 2024).

    torch.optim.Muon works in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float, momentum: float = 0.9) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": momentum})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                average = self.state[matrix].setdefault("average", torch.zeros_like(matrix))
                average.lerp_(matrix.grad, 1 - group["momentum"])
                update = _orthogonal(matrix.grad.lerp(average, group["momentum"]))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update, alpha=group["lr"] * max(1, matrix.shape[0] / matrix.shape[1]) ** 0.5)


def _orthogonal(x: Tensor) -> Tensor:
    if x.shape[0] > x.shape[1]:
        return _orthogonal(x.T).T
    x = x / (x.norm() + 1e-12)
    for _ in range(4):  # Newton-Schulz steps push every singular value towards 1
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def fit(
    module: nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
    batches: Sequence[list[int]],
    loss_of: Callable[[list[int]], Tensor],
    checkpoint: Path,
) -> None:
    """Take one step for each batch, starting from the checkpoint if there is one."""
    workspace = Workspace(checkpoint.parent)
    peaks = [(optimiser, [group["lr"] for group in optimiser.param_groups]) for optimiser in optimisers]
    parts: list[Any] = [module, *optimisers]
    done = 0
    if saved := workspace.read(checkpoint):
        done = saved["step"]
        torch.set_rng_state(saved["random"])
        for part, state in zip(parts, saved["states"], strict=True):
            part.load_state_dict(state)

    module.train()
    saved_at, recent = time.monotonic(), None
    stage = checkpoint.name.split("-")[0]
    bar = progress_bar(stage, "steps", range(done, len(batches)), total=len(batches), initial=done)
    for step in bar:
        rate = min(1.0, (step + 1) / (_WARM_UP * len(batches)), (1 - step / len(batches)) / _COOL_DOWN)
        loss = loss_of(batches[step])
        if not loss.isfinite():
            raise InputError(
                f"Training failed: the loss is {loss.item()} at step {step} of the {stage} stage."
            )  # English
        module.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        for optimiser, rates in peaks:
            for group, peak in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = peak * rate
            optimiser.step()
        recent = loss.item() if recent is None else 0.98 * recent + 0.02 * loss.item()
        bar.set_postfix_str(f"loss {recent:.3f}", refresh=False)
        if time.monotonic() - saved_at >= CHECKPOINT_SECONDS or step + 1 == len(batches):
            states = [part.state_dict() for part in parts]
            workspace.write(checkpoint, {"step": step + 1, "random": torch.get_rng_state(), "states": states})
            saved_at = time.monotonic()
    module.eval()
