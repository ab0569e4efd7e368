"""The graph of edges, slowly and plainly: every receiver's input is built alone, and run through an ordinary block."""

import torch

from headscope.model.network import Resume
from headscope.model.runner import run_batch


def plain_run(trace, carried):
    """Give the final vectors and each sender's output. `carried(sender, receiver, own)` is what an edge carries."""
    model, config = trace.model, trace.config
    blocks, batch = model.network.blocks, model.tracer.batch_of(trace.encodings)
    stages = [({"input": trace["blocks.0.hook_resid_pre"][None]}, None)]  # the outputs, and the norm that follows

    def read_by(receiver, stages):
        stream = 0
        for outputs, norm in stages:
            stream = stream + sum(carried(sender, receiver, own) for sender, own in outputs.items())
            stream = norm(stream) if norm else stream
        return stream

    def in_block(layer, stream, name, hooks=()):
        hook, start = f"blocks.{layer}.{name}", Resume("blocks", layer, stream)
        return run_batch(
            model.network, batch, [hook], experiment=trace.experiment, hooks=hooks, resume=start, gradients=True
        )[hook]

    is_post = config.norm_placement == "post"
    for layer, block in enumerate(blocks.layers):
        outputs = []
        for head in range(config.n_heads):
            q, k, v = (read_by(f"{layer}.{head} {part}", stages) for part in "qkv")
            given = {"k": in_block(layer, k, "attn.hook_k"), "v": in_block(layer, v, "attn.hook_v")}
            hooks = [
                (f"blocks.{layer}.attn.hook_{part}", lambda *_, value=value: value) for part, value in given.items()
            ]
            outputs.append(in_block(layer, q, "attn.hook_z", hooks)[:, :, head])
        matrices = block.attn.out.weight.split(config.d_head, dim=1)
        bias = 0 if block.attn.out.bias is None else block.attn.out.bias / config.n_heads
        written = [z @ matrix.T + bias for z, matrix in zip(outputs, matrices, strict=True)]
        if norm := block.ln1_out:
            scale = norm.weight * (sum(written).square().mean(-1, keepdim=True) + norm.eps).rsqrt()
            written = [each * scale for each in written]
        before = list(stages)
        stages.append(({f"{layer}.{head}": each for head, each in enumerate(written)}, block.ln1 if is_post else None))

        x = read_by(f"mlp {layer}", before if config.norm_placement == "parallel" else stages)
        x = x if is_post or block.ln2 is None else block.ln2(x)
        hidden = block.mlp.activation(block.mlp.up(x)) * (block.mlp.linear(x) if block.mlp.linear else 1)
        x = block.mlp.down(hidden)
        stages.append(({f"mlp {layer}": block.ln2_out(x) if block.ln2_out else x}, block.ln2 if is_post else None))
    return blocks.final_norm(read_by("output", stages)), {
        name: own for outputs, _ in stages for name, own in outputs.items()
    }


@torch.no_grad()
def plain_outputs(trace):
    return plain_run(trace, lambda _sender, _receiver, own: own)[1]
