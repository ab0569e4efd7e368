"""The steps of a block, in the order and with the equations that a config gives them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..model.config import Config
from ..model.experiment import Experiment

_ACTIVATIONS = {"relu": "ReLU", "gelu": "GELU", "gelu_tanh": "GELU", "silu": "SiLU"}


class Step(NamedTuple):
    name: str  # such as X_add_1
    kind: Literal["input", "attention", "add", "norm", "feed-forward"]
    title: str
    hook: str  # under the block's prefix
    reads: tuple[str, ...]
    equation: str  # LaTeX
    meaning: str


def activation_name(config: Config) -> str:
    return _ACTIVATIONS[config.activation]


def norm_name(config: Config) -> str:
    return "RMSNorm" if config.norm_kind == "rms" else "LayerNorm"


def block_steps(config: Config, experiment: Experiment | None = None) -> list[Step]:
    off = sorted((experiment or Experiment()).parts_off(config))
    meaning = (
        "One row for each token. Layer 0 gets the embeddings; every later layer gets the output of the one before."
    )
    steps = [
        Step(
            "X",
            "input",
            "Input",
            "hook_resid_pre",
            (),
            r"X \in \mathbb{R}^{\text{tokens} \times d_\text{model}}",
            meaning,
        )
    ]
    sublayers = [("attn", "ln1", "mid"), ("mlp", "ln2", "post")]
    if config.cross_attention:
        sublayers.insert(1, ("cross_attn", "ln_cross", "cross"))
    stream = "X"
    for number, (sublayer, norm, stage) in enumerate(sublayers, 1):
        read = stream
        if config.norm_placement != "post":
            steps.append(_norm(config, f"X_norm_{number}", f"{norm}.hook_normalized", stream, off))
            read = steps[-1].name
        steps.append(_feed_forward(config, read) if sublayer == "mlp" else _attention(config, read, sublayer, off))
        if config.norm_placement == "parallel":
            continue
        steps.append(_add(f"X_add_{number}", f"hook_{sublayer}_sum", stream, [steps[-1].name], off))
        if config.norm_placement == "post":
            steps.append(_norm(config, f"X_norm_{number}", f"hook_resid_{stage}", steps[-1].name, off))
        stream = steps[-1].name
    if config.norm_placement == "parallel":
        steps.append(_add("X_add", "hook_mlp_sum", "X", ["X_ff"] if "residual" in off else ["X_mha", "X_ff"], off))
    return steps


def _tex(name: str) -> str:
    return name if name == "X" else r"X_\text{" + name[2:].replace("_", r"\_") + "}"


def _linear(x: str, index: str, biased: bool) -> str:
    return rf"{x}\, W_{index} + b_{index}" if biased else rf"{x}\, W_{index}"


def _add(name: str, hook: str, stream: str, written: list[str], off: Sequence[str]) -> Step:
    reads = tuple(written) if "residual" in off else (stream, *written)
    meaning = "The residual path carries the stream past the sub-layer, which only has to supply a change."
    if "residual" in off:
        meaning = "The residual path is cut, so the sub-layer's output replaces the stream."
    return Step(name, "add", "Add", hook, reads, f"{_tex(name)} = {' + '.join(map(_tex, reads))}", meaning)


def _norm(config: Config, name: str, hook: str, read: str, off: Sequence[str]) -> Step:
    x = _tex(read)
    if config.norm_kind == "rms":
        formula = rf"\gamma \odot \frac{{{x}}}{{\sqrt{{\operatorname{{mean}}({x}^2) + \epsilon}}}}"
        meaning = "Each token's vector is scaled to a root mean square of 1, then multiplied by a learned gain γ."
    else:
        formula = rf"\gamma \odot \frac{{{x} - \mu}}{{\sqrt{{\sigma^2 + \epsilon}}}} + \beta"
        meaning = "Each token's vector is brought to mean 0 and variance 1, then given a learned gain γ and bias β."
    right = rf"\operatorname{{{norm_name(config)}}}({x}) = {formula}"
    if "norm" in off:
        right, meaning = x, "Normalisation is turned off, so this step changes nothing."
    return Step(name, "norm", norm_name(config), hook, (read,), f"{_tex(name)} = {right}", meaning)


def _attention(config: Config, read: str, sublayer: str, off: Sequence[str]) -> Step:
    cross = sublayer == "cross_attn"
    name, x = "X_cross" if cross else "X_mha", _tex(read)
    positioned = not cross and "positions" not in off

    def projected(source: str, letter: str) -> str:
        value = _linear(source, letter, config.qkv_bias)
        if letter != "V" and config.qk_norm:
            value = rf"\operatorname{{RMSNorm}}({value})"
        return rf"\operatorname{{rotate}}({value})" if letter != "V" and config.rotary and positioned else value

    scores = (
        r"\frac{Q_h K_h^\top}{\sqrt{d_\text{head}}}"
        if config.scale_scores and "scaling" not in off
        else r"Q_h K_h^\top"
    )
    if config.positions == "relative" and positioned:
        scores += " + B_h"
    if config.causal and not cross:
        scores += r" + \text{mask}"
    heads = rf"\operatorname{{concat}}_h\!\left[\operatorname{{softmax}}\!\left({scores}\right) V_h\right]"
    source = r"X_\text{encoder}" if cross else x
    equation = (
        rf"\begin{{gathered}} {_tex(name)} = \operatorname{{MultiHeadAttention}}({x}{', ' + source if cross else ''})"
        rf" = {_linear(heads, 'O', config.out_bias)}"
        rf" \\[4pt] Q = {projected(x, 'Q')}, \quad K = {projected(source, 'K')}, \quad V = {projected(source, 'V')} \end{{gathered}}"
    )
    meaning = (
        "Each target token gathers from the encoder's output."
        if cross
        else "Each token gathers from the others: this is how tokens exchange information."
    )
    if config.kv_heads < config.n_heads:
        meaning += f" Every {config.n_heads // config.kv_heads} heads share their keys and values."
    return Step(
        name,
        "attention",
        "Cross-attention" if cross else "Attention",
        f"hook_{sublayer}_out",
        (read,),
        equation,
        meaning,
    )


def _feed_forward(config: Config, read: str) -> Step:
    x = _tex(read)
    inner = _linear(x, "1", config.mlp_bias)
    hidden = (
        rf"\max(0,\ {inner})"
        if config.activation == "relu"
        else rf"\operatorname{{{activation_name(config)}}}({inner})"
    )
    if config.gated:
        hidden = rf"\left[{hidden} \odot ({_linear(x, '3', config.mlp_bias)})\right]"
    meaning = f"Each token, on its own, is widened to {config.d_mlp} units, passed through {activation_name(config)} and narrowed again."
    equation = f"{_tex('X_ff')} = {_linear(hidden, '2', config.mlp_bias)}"
    return Step("X_ff", "feed-forward", "Feed-forward", "hook_mlp_out", (read,), equation, meaning)
