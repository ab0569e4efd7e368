"""GPT-2's circuit for indirect objects: how much it keeps on unseen prompts, and what scoring its edges costs."""

import json
import random
import subprocess
from pathlib import Path

import torch
import transformers

import headscope
from headscope.circuits.contrast import Contrast
from headscope.circuits.scoring import STEPS, edge_scores
from headscope.model.catalogue import GPT2

from common import in_turns, report

_HERE = Path(__file__).parent
_PEER = _HERE.parent / ".venv-auto-circuit" / "bin" / "python", _HERE / "auto_circuit_peer.py"
_NAMES = "Mary John Tom Anna Paul Sarah James Laura Peter Kate Mark Emma".split()
_PLACES = "store park school office beach station".split()
_THINGS = "drink book ball ring note bone".split()
# Wang et al. (2022), figure 2.
_PUBLISHED = """0.1 0.10 2.2 3.0 4.11 5.5 5.8 5.9 6.9 7.3 7.9 8.6 8.10 9.0 9.6 9.7 9.9 10.0 10.1 10.2 10.6 10.7 10.10
11.2 11.9 11.10""".split()


def prompts(seed: int, count: int = 8) -> list[tuple[str, str, str, str]]:
    """Give each prompt, the same with the other name repeated, the answer and its rival."""
    chance, made = random.Random(seed), []
    for number in range(count):
        answer, giver = chance.sample(_NAMES, 2)
        first, second = (answer, giver) if number % 2 else (giver, answer)
        form = (
            f"When {first} and {second} went to the {chance.choice(_PLACES)}, {{}} gave a {chance.choice(_THINGS)} to"
        )
        made.append((form.format(giver), form.format(answer), answer, giver))
    return made


def cases(model: headscope.Model, seed: int) -> tuple[list, list, list]:
    texts = prompts(seed)
    sources, intos = ([model.run(each[side]) for each in texts] for side in (0, 1))
    return sources, intos, [headscope.token_measure(run, *each[2:]) for run, each in zip(sources, texts, strict=True)]


def measure() -> None:
    model = headscope.load(GPT2, device="cpu")
    scored, unseen = cases(model, 0), cases(model, 1)
    for size in 100, 400, 1000:
        circuit = headscope.find_circuit(*scored, edges=size)
        kept, found = circuit.faithfulness_on(*unseen), {sender for sender, _, _ in circuit.edges} & {*_PUBLISHED}
        met = kept >= 0.85 if size == 400 else None
        report(f"{size} edges", f"{kept:.0%}", f"{len(found)} of {len(_PUBLISHED)} published heads", met=met)

    theirs = transformers.AutoModelForCausalLM.from_pretrained(GPT2).requires_grad_(False)
    ids = torch.tensor([run.token_ids for run in scored[0]])

    def passes() -> None:
        for _ in range(STEPS):
            embedded = theirs.get_input_embeddings()(ids).requires_grad_()
            theirs(inputs_embeds=embedded, logits_to_keep=1).logits[..., 0].sum().backward()

    contrast = Contrast.of_traces(*scored)
    ours, reference = in_turns(lambda: edge_scores(contrast), passes, 3)
    report("scoring every edge", f"{ours:.1f} s", f"{ours / reference:.2f} × transformers", met=ours <= 1.5 * reference)

    given = {
        "sources": [run.token_ids for run in scored[0]],
        "intos": [run.token_ids for run in scored[1]],
        "answers": [model.inputs.encode(f" {answer} {rival}").ids for _, _, answer, rival in prompts(0)],
        "steps": STEPS,
    }
    said = subprocess.run(_PEER, input=json.dumps(given), stdout=subprocess.PIPE, text=True, check=True).stdout
    peer = float(said.split()[-1])
    report("the same by auto-circuit", f"{peer:.1f} s", f"{peer / ours:.1f} × ours")
