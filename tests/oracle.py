"""Comparing a trace with what `transformers` computes."""

import torch


def their_inputs(trace):
    encoding = trace.encodings["blocks"]
    inputs = {"input_ids": torch.tensor([encoding.ids])}
    if trace.config.n_segments > 1:
        inputs["token_type_ids"] = torch.tensor([[piece.segment for piece in encoding.pieces]])
    if trace.config.decoder:
        inputs["decoder_input_ids"] = torch.tensor([trace.encodings["decoder"].ids])
    return inputs


@torch.no_grad()
def errors(trace, theirs):
    """The largest absolute error in attention, and the largest relative ones in the stream and the logits."""
    output = theirs(**their_inputs(trace), output_attentions=True, output_hidden_states=True)
    if trace.config.decoder:
        patterns = {
            "self": output.encoder_attentions,
            "decoder": output.decoder_attentions,
            "cross": output.cross_attentions,
        }
        streams = {"blocks": output.encoder_hidden_states, "decoder": output.decoder_hidden_states}
    else:
        patterns, streams = {"self": output.attentions}, {"blocks": output.hidden_states}
    found = {
        "attention": max(float((trace.weights(site) - torch.cat(each)).abs().max()) for site, each in patterns.items())
    }
    pairs = []
    for stack, states in streams.items():
        final = trace["hook_final" if stack == "blocks" else "decoder.hook_final"]
        if trace.config.widened_first:
            final = trace.model.network.head.dense(final)
        # Their last state has been through the final norm. Ours is checked before it by `last_block_output`.
        pairs += zip([*trace.stream(stack)[:-1], final], states, strict=True)
    found["stream"] = max(relative(ours, its[0]) for ours, its in pairs)
    if trace.logits is not None:
        found["logits"] = relative(trace.logits, output.logits[0])
    return found


def relative(ours, theirs):
    return float((ours - theirs).abs().max() / theirs.abs().max())


@torch.no_grad()
def last_block_output(trace, theirs, final_norm):
    seen = []
    with final_norm.register_forward_pre_hook(lambda _module, arguments: seen.append(arguments[0][0])):
        theirs(**their_inputs(trace))
    return seen[0]
