"""The whole network: embeddings, one or two stacks of blocks, and optional heads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import Attention, Context
from .block import Block
from .config import AttentionRule, Config
from .hooks import Call
from .layers import LanguageHead, TaskHead, make_norm, make_table
from .linear import Linear
from .masks import Sight
from .network import Batch, Network, Resume, Tokens, stack_hook, working_dtype
from .positions import relative_buckets, rotary_angles, sinusoid
from .sites import SITES, Head, StackName

Blocked = Mapping[str, Sequence[tuple[int, int]]]  # queries and keys, by site


class Stack(nn.Module):
    def __init__(self, config: Config, name: StackName) -> None:
        super().__init__()
        self.config, self.name = config, name
        width = config.embed_width
        self.token_table = make_table(config.vocab_size, width)
        if config.positions == "learned":
            self.position_table = make_table((config.n_positions or 0) + self.first_position, config.position_width)
        if config.has_distance_bias:
            self.bias_table = make_table(config.relative_buckets, config.n_heads)
        if config.n_segments:
            self.segment_table = make_table(config.n_segments, width)
        self.embed_norm = make_norm(config, width) if config.embed_norm else nn.Identity()
        self.embed_up = Linear(width, config.d_model, not config.widened_first) if config.d_embed else nn.Identity()
        self.layers = nn.ModuleList(Block(config, name, layer) for layer in range(config.n_layers))
        self.final_norm = make_norm(config, config.d_model) if config.final_norm else nn.Identity()

    @property
    def dtype(self) -> torch.dtype:
        return working_dtype(self.token_table.dtype)

    @property
    def first_position(self) -> int:
        return 0 if self.config.padding_id is None else self.config.padding_id + 1

    def position_rows(self, length: int, first: int = 0) -> Tensor:
        """The vectors added from position `first` to `length`, for a learned or sinusoidal scheme."""
        if self.config.positions == "learned":
            return self.position_table[self.first_position + first : self.first_position + length].to(self.dtype)
        table = sinusoid(torch.arange(first, length), self.config.embed_width, sines_first=self.config.sines_first)
        return table.to(self.token_table.device, self.dtype)

    def relative_bias(self, offsets: Tensor) -> Tensor:
        buckets = relative_buckets(offsets, self.config).to(self.bias_table.device)
        return self.bias_table[buckets].to(self.dtype)  # [..., head]

    def embed(self, tokens: Tokens, call: Call) -> Tensor:
        config, ids, segments = self.config, tokens.ids, tokens.segments
        x = functional.embedding(ids, self.token_table).to(self.dtype)
        x = call(stack_hook(self.name, "hook_embed"), x * config.embed_scale)
        if config.widened_first:
            x = self.embed_up(x)
        if config.n_segments:
            x = x + self.segment_table[torch.zeros_like(ids) if segments is None else segments]
        if config.positions in ("learned", "sinusoidal"):
            if config.padding_id is None:
                added = self.position_rows(call.first + ids.shape[1], call.first).expand_as(x)
            else:
                counted = ids != config.padding_id
                added = self.position_table[counted.cumsum(1) * counted + config.padding_id].to(self.dtype)
            if "positions" in call.off:
                added = torch.zeros_like(added)
            x = x + call(stack_hook(self.name, "hook_pos_embed"), added)
        return x if config.widened_first else self.embed_up(self.embed_norm(x))

    def sight(self, rule: AttentionRule, queries: range, off: Collection[str], blocked: Blocked) -> Sight:
        """What the queries at these positions see of their own stack."""
        config = self.config
        has_bias = config.has_distance_bias and "positions" not in off
        return Sight(
            queries,
            range(queries.stop),
            self.dtype,
            self.token_table.device,
            config.causal,
            rule.window,
            blocked=blocked.get("self" if self.name == "blocks" else "decoder", ()),
            by_distance=self.relative_bias if has_bias else None,
        )

    def cross_sight(self, queries: range, keys: int, blocked: Blocked) -> Sight:
        """What they see of the encoder's output."""
        device = self.token_table.device
        return Sight(queries, range(keys), self.dtype, device, is_cross=True, blocked=blocked.get("cross", ()))

    def context(self, rule: AttentionRule, tokens: Tokens, x: Tensor, call: Call) -> Context:
        queries = range(call.first, call.first + x.shape[1])
        sight = replace(self.sight(rule, queries, call.off, call.blocked), padding=tokens.padding())
        if not rule.rotary:
            return Context(sight)
        angles = rotary_angles(rule.rotary, queries.stop)[queries.start :].to(x.device)
        return Context(sight, angles * ("positions" not in call.off))

    def block(self, layer: int) -> Block:
        block = self.layers[layer]
        assert isinstance(block, Block)
        return block

    def forward(self, tokens: Tokens, call: Call, start: Resume, source: Tokens | None = None) -> Tensor:
        """The stack's output [batch, token, d_model]. A decoder is given the `source` that its encoder read."""
        x = self.embed(tokens, call) if start.stream is None else start.stream
        rules = [self.config.rule(layer) for layer in range(start.layer, self.config.n_layers)]
        contexts = {rule: self.context(rule, tokens, x, call) for rule in set(rules)}
        if source:
            queries = range(call.first, call.first + x.shape[1])
            sight = replace(self.cross_sight(queries, source.ids.shape[1], call.blocked), padding=source.padding())
            contexts = {rule: each._replace(memory=start.memory, memory_sight=sight) for rule, each in contexts.items()}
        for layer, rule in enumerate(rules, start.layer):
            x = self.layers[layer](x, contexts[rule], call)
            if call.after_block:
                call.after_block()
        return call(stack_hook(self.name, "hook_final"), self.final_norm(x))


class Transformer(Network):
    """`blocks` is the only stack, or an encoder-decoder's encoder. The stacks bear the names that their hooks do."""

    head: LanguageHead | None
    task: TaskHead | None

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.blocks = Stack(config, "blocks")
        self.decoder = Stack(config.decoder, "decoder") if config.decoder else None
        self.head = LanguageHead(config.output) if config.output.language_head else None
        self.task = TaskHead(config.task, config.output) if config.task else None

    @property
    def token_table(self) -> Tensor:
        return self.blocks.token_table

    def stack(self, name: StackName) -> Stack:
        return self.decoder if name == "decoder" and self.decoder else self.blocks

    def attention_of(self, head: Head) -> Attention:
        site = SITES[head.site]
        return getattr(self.stack(site.stack).layers[head.layer], site.module)

    def output_norm(self, site: str, layer: int) -> nn.Module | None:
        return self.stack(SITES[site].stack).block(layer).output_norm(SITES[site].module)

    def as_output(self, stream: Tensor) -> Tensor:
        return (self.decoder or self.blocks).final_norm(stream)

    def forward(self, batch: Batch, call: Call, resume: Resume | None = None) -> None:
        start = resume or Resume("blocks")
        if start.stack == "blocks":
            start = Resume("decoder", memory=self.blocks(batch.text, call, start))
        if self.decoder and batch.target and start.memory is not None:
            self.decoder(batch.target, call, start, batch.text)
