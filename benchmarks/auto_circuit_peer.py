"""Time auto-circuit's scoring of GPT-2's edges. `circuits.py` runs this in the environment of auto-circuit.txt."""

import json
import sys

import torch
from auto_circuit.data import PromptDataLoader, PromptDataset
from auto_circuit.experiment_utils import load_tl_model
from auto_circuit.prune_algos.mask_gradient import mask_gradient_prune_scores
from auto_circuit.utils.graph_utils import patchable_model

from common import seconds

if __name__ == "__main__":
    given, cpu = json.load(sys.stdin), torch.device("cpu")
    sources, intos, answers = (torch.tensor(given[name]) for name in ("sources", "intos", "answers"))
    model = patchable_model(load_tl_model("gpt2", cpu), True, "last_seq", separate_qkv=True, device=cpu)
    prompts = PromptDataset(sources, intos, list(answers[:, :1]), list(answers[:, 1:]))
    loader = PromptDataLoader(prompts, None, 0, batch_size=len(sources))
    samples = given["steps"] - 1  # it takes both ends of the line, and so one pass more

    def score() -> None:
        mask_gradient_prune_scores(model, loader, None, "logit", "avg_diff", integrated_grad_samples=samples)

    print(min(seconds(score) for _ in range(2)))
