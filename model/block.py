"""One block: attention, cross-attention in a decoder, then the feed-forward, each added to the stream."""

from torch import Tensor, nn

from .attention import Attention, Context
from .config import Config
from .hooks import Call
from .layers import FeedForward, make_norm


class Block(nn.Module):
    def __init__(self, config: Config, name: str) -> None:
        super().__init__()
        self.config, self.name = config, name
        self.attn = Attention(config, f"{name}.attn")
        self.ln1 = make_norm(config, config.d_model)
        if config.cross_attention:
            self.cross_attn = Attention(config, f"{name}.cross_attn")
            self.ln_cross = make_norm(config, config.d_model)
        self.mlp = FeedForward(config, f"{name}.mlp")
        self.ln2 = make_norm(config, config.d_model)

    def forward(self, x: Tensor, context: Context, call: Call) -> Tensor:
        x = block_input = call(f"{self.name}.hook_resid_pre", x)  # [batch, token, d_model] throughout

        read = self._read(x, "ln1", call)
        x = self._write(x, self.attn(read, read, context, call), ("attn", "ln1", "mid"), call)

        if context.memory is not None:
            read = self._read(x, "ln_cross", call)
            written = self.cross_attn(read, context.memory, Context(context.memory_bias), call)
            x = self._write(x, written, ("cross_attn", "ln_cross", "cross"), call)

        read = self._read(block_input if self.config.norm_placement == "parallel" else x, "ln2", call)
        return self._write(x, self.mlp(read, call), ("mlp", "ln2", "post"), call)

    def _read(self, x: Tensor, norm: str, call: Call) -> Tensor:
        """What a sub-layer sees: the stream itself in a post-norm model, else a normalised copy."""
        if self.config.norm_placement == "post":
            return x
        return call(f"{self.name}.{norm}.hook_normalized", self._normalise(x, norm, call))

    def _write(self, x: Tensor, written: Tensor, names: tuple[str, str, str], call: Call) -> Tensor:
        """Add a sub-layer's output to the stream, and normalise the sum in a post-norm model."""
        sublayer, norm, stage = names
        written = call(f"{self.name}.hook_{sublayer}_out", written)
        x = call(f"{self.name}.hook_{sublayer}_sum", written if "residual" in call.off else x + written)
        if self.config.norm_placement == "post":
            x = self._normalise(x, norm, call)
        return call(f"{self.name}.hook_resid_{stage}", x)

    def _normalise(self, x: Tensor, norm: str, call: Call) -> Tensor:
        return x if "norm" in call.off else getattr(self, norm)(x)
