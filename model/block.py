"""One block: attention, cross-attention in a decoder, then the feed-forward, each added to the stream."""

from torch import Tensor, nn

from .attention import Attention, Context
from .config import AttentionRule, Config
from .hooks import Call
from .layers import FeedForward, make_norm
from .linear import Linear

# Each sub-layer's norm, and what the stream is called after it.
SUBLAYERS = {"attn": ("ln1", "mid"), "cross_attn": ("ln_cross", "cross"), "mlp": ("ln2", "post")}


class Block(nn.Module):
    def __init__(self, config: Config, stack: str, layer: int) -> None:
        super().__init__()
        self.config, self.name, self.rule = config, f"{stack}.{layer}", config.rule(layer)
        self.layer = layer
        self.attn = Attention(config, f"{self.name}.attn", self.rule)
        self._add_norms("ln1", config.first_norm or layer > 0)
        if config.cross_attention:
            self.cross_attn = Attention(config, f"{self.name}.cross_attn", AttentionRule(self.rule.scale))
            self._add_norms("ln_cross")
        self.mlp = FeedForward(config, f"{self.name}.mlp")
        self._add_norms("ln2")
        # A stream that is never normalised can magnify the last bit a thousandfold, so it must round as others do.
        for part in self.modules():
            if isinstance(part, Linear):
                part.quick = config.norm_placement == "post"

    def _add_norms(self, name: str, wanted: bool = True) -> None:
        config, placement = self.config, self.config.norm_placement
        for each, there in (name, wanted and placement != "output"), (f"{name}_out", placement in ("output", "both")):
            self.add_module(each, make_norm(config, config.d_model) if there else None)

    def output_norm(self, sublayer: str) -> nn.Module | None:
        """Between a sub-layer and the stream."""
        return getattr(self, f"{SUBLAYERS[sublayer][0]}_out")

    def forward(self, x: Tensor, context: Context, call: Call) -> Tensor:
        x = block_input = call(f"{self.name}.hook_resid_pre", x)  # [batch, token, d_model] throughout

        read = self._read(x, "attn", call)
        x = self._write(x, self.attn(read, read, context, call), "attn", call)

        if context.memory is not None and context.memory_sight:
            read = self._read(x, "cross_attn", call)
            written = self.cross_attn(read, context.memory, Context(context.memory_sight), call)
            x = self._write(x, written, "cross_attn", call)

        read = self._read(block_input if self.config.norm_placement == "parallel" else x, "mlp", call)
        return self._write(x, self.mlp(read, call), "mlp", call)

    def _read(self, x: Tensor, sublayer: str, call: Call) -> Tensor:
        """What a sub-layer sees: a normalised copy of the stream, or the stream itself."""
        name, _ = SUBLAYERS[sublayer]
        if call.route:
            x = call.route(self.layer, sublayer, x, call.recorded)
        if self.config.norm_placement == "post" or (norm := getattr(self, name)) is None:
            return x
        if x.dim() > 3:  # a stream for each head, which no hook expects
            call(f"{self.name}.{name}.hook_normalized", _normalised(x[0, 0], norm, call))
            return _normalised(x, norm, call)
        return call(f"{self.name}.{name}.hook_normalized", _normalised(x, norm, call))

    def _write(self, x: Tensor, written: Tensor, sublayer: str, call: Call) -> Tensor:
        """Add a sub-layer's output to the stream. A norm may come before that, or after it."""
        name, stage = SUBLAYERS[sublayer]
        if norm := self.output_norm(sublayer):
            written = _normalised(call(f"{self.name}.hook_{sublayer}_raw", written), norm, call)
        written = call(f"{self.name}.hook_{sublayer}_out", written)
        x = call(f"{self.name}.hook_{sublayer}_sum", written if "residual" in call.off else x + written)
        if self.config.norm_placement == "post":
            x = _normalised(x, getattr(self, name), call)
        return call(f"{self.name}.hook_resid_{stage}", x)


def _normalised(x: Tensor, norm: nn.Module, call: Call) -> Tensor:
    return x if "norm" in call.off else norm(x)
