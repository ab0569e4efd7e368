"""The whole network: embeddings, one or two stacks of blocks, and an optional language head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from headscope.model.attention import Attention, Context
from headscope.model.block import Block
from headscope.model.config import Config
from headscope.model.hooks import Call
from headscope.model.layers import LanguageHead, make_norm, make_table
from headscope.model.linear import Linear
from headscope.model.positions import relative_buckets, rotary_angles, sinusoid
from headscope.model.sites import SITES, Head, StackName


class Inputs(NamedTuple):
    ids: Tensor  # [batch, token]
    segments: Tensor | None = None
    padding: Tensor | None = None  # True where a short sentence of a batch is filled out
    decoder_ids: Tensor | None = None


class Resume(NamedTuple):
    """Where to take up a run whose earlier layers are already known."""

    stack: StackName
    layer: int
    stream: Tensor  # that layer's input, [batch, token, d_model]
    memory: Tensor | None = None  # the encoder's output, when resuming in the decoder


def stack_hook(stack: StackName, name: str) -> str:
    """The name of a hook that belongs to a stack and not to one of its blocks."""
    return name if stack == "blocks" else f"decoder.{name}"


class Stack(nn.Module):
    def __init__(self, config: Config, name: StackName) -> None:
        super().__init__()
        self.config, self.name = config, name
        width = config.embed_width
        self.token_table = make_table(config.vocab_size, width)
        if config.positions == "learned":
            self.position_table = make_table((config.n_positions or 0) + self.first_position, width)
        if config.positions == "relative":
            self.bias_table = make_table(config.relative_buckets, config.n_heads)
        if config.n_segments:
            self.segment_table = make_table(config.n_segments, width)
        self.embed_norm = make_norm(config, width) if config.embed_norm else nn.Identity()
        self.embed_up = Linear(width, config.d_model) if config.d_embed else nn.Identity()
        self.blocks = nn.ModuleList(Block(config, f"{name}.{layer}") for layer in range(config.n_layers))
        self.final_norm = make_norm(config, config.d_model) if config.final_norm else nn.Identity()

    @property
    def first_position(self) -> int:
        return 0 if self.config.padding_id is None else self.config.padding_id + 1

    def position_rows(self, length: int) -> Tensor:
        """The vectors added at the first `length` positions, for a learned or sinusoidal scheme."""
        if self.config.positions == "learned":
            return self.position_table[self.first_position : self.first_position + length]
        return sinusoid(length, self.config.embed_width, sines_first=self.config.sines_first).to(self.token_table)

    def relative_bias(self, offsets: Tensor) -> Tensor:
        return self.bias_table[relative_buckets(offsets, self.config)]  # [..., head]

    def embed(self, ids: Tensor, segments: Tensor | None, call: Call) -> Tensor:
        config = self.config
        x = call(stack_hook(self.name, "hook_embed"), functional.embedding(ids, self.token_table) * config.embed_scale)
        if config.n_segments:
            x = x + self.segment_table[torch.zeros_like(ids) if segments is None else segments]
        if config.positions in ("learned", "sinusoidal"):
            if config.padding_id is None:
                added = self.position_rows(ids.shape[1]).expand_as(x)
            else:
                counted = ids != config.padding_id
                added = self.position_table[counted.cumsum(1) * counted + config.padding_id]
            x = x + call(stack_hook(self.name, "hook_pos_embed"), added * ("positions" not in call.off))
        return self.embed_up(self.embed_norm(x))

    def context(self, length: int, padding: Tensor | None, call: Call) -> Context:
        config, table = self.config, self.token_table
        positioned = "positions" not in call.off
        biases = []
        if config.positions == "relative" and positioned:
            places = torch.arange(length, device=table.device)
            biases.append(self.relative_bias(places - places[:, None]).permute(2, 0, 1))
        if config.causal:
            biases.append(table.new_full((length, length), -torch.inf).triu(1))
        if padding is not None:
            biases.append(table.new_zeros(padding.shape).masked_fill(padding, -torch.inf)[:, None, None])
        angles = (rotary_angles(config.rotary, length) * positioned).to(table.device) if config.rotary else None
        return Context(sum(biases[1:], biases[0]) if biases else None, angles)

    def forward(self, x: Tensor, context: Context, call: Call, layers: slice = slice(None)) -> Tensor:
        for block in list(self.blocks)[layers]:
            x = block(x, context, call)
            if call.after_block:
                call.after_block()
        return call(stack_hook(self.name, "hook_final"), self.final_norm(x))


class Transformer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.main = Stack(config, "blocks")
        self.decoder = Stack(config.decoder, "decoder") if config.decoder else None
        self.head = LanguageHead(config.output) if config.output.language_head else None

    def stack(self, name: StackName) -> Stack:
        return self.decoder if name == "decoder" and self.decoder else self.main

    def attention_of(self, head: Head) -> Attention:
        site = SITES[head.site]
        return getattr(self.stack(site.stack).blocks[head.layer], site.module)

    def forward(self, inputs: Inputs, call: Call, resume: Resume | None = None, depth: int | None = None) -> Tensor:
        """Return the last stack's output, [batch, token, d_model]. `depth` stops the first stack early."""
        resume = resume or Resume("blocks", 0, self.main.embed(inputs.ids, inputs.segments, call))
        if resume.stack == "blocks":
            context = self.main.context(inputs.ids.shape[1], inputs.padding, call)
            output = self.main(resume.stream, context, call, slice(resume.layer, depth))
            if self.decoder is None or inputs.decoder_ids is None:
                return output
            stream = self.decoder.embed(inputs.decoder_ids.expand(len(output), -1), None, call)
            resume = Resume("decoder", 0, stream, output)
        decoder = self.stack("decoder")
        context = decoder.context(resume.stream.shape[1], None, call)._replace(memory=resume.memory)
        return decoder(resume.stream, context, call, slice(resume.layer, None))
