"""The steps of a block, from the activations that it records, each with its equation."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..language import msg, msg_in, sentences
from ..model.block import SUBLAYERS
from ..model.config import AttentionRule, Config
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.sites import StackName, stack_config

_ACTIVATIONS = {"relu": "ReLU", "gelu": "GELU", "gelu_tanh": "GELU", "silu": "SiLU"}


class Step(NamedTuple):
    name: str  # such as X_add_1
    kind: Literal["input", "attention", "add", "norm", "feed-forward"]
    title: str
    hook: str  # under the block's prefix
    reads: tuple[str, ...]
    equation: str  # LaTeX
    meaning: str


_INPUT = Step(
    "X",
    "input",
    msg("Input"),
    "hook_resid_pre",
    (),
    r"X \in \mathbb{R}^{n \times d_\text{model}}",
    msg(
        "One row for each token, and n is their number. Layer 0 gets the embeddings; every later layer gets the output of the one before."
    ),
)


def activation_name(config: Config) -> str:
    return _ACTIVATIONS[config.activation]


def norm_name(config: Config) -> str:
    return "RMSNorm" if config.norm_kind == "rms" else msg("LayerNorm")


def block_steps(model: Model, stack: StackName, layer: int, experiment: Experiment | None = None) -> list[Step]:
    """A step for each activation that the block records between its sub-layers, in the order in which it does."""
    config, prefix = stack_config(model.config, stack), f"{stack}.{layer}."
    off = sorted((experiment or Experiment()).parts_off(config))
    hooks = [name.removeprefix(prefix) for name in model.hook_names if name.startswith(prefix)]
    parallel = config.norm_placement == "parallel"
    steps, stream = [_INPUT], "X"
    for number, sublayer in enumerate((each for each in SUBLAYERS if f"hook_{each}_out" in hooks), 1):
        (norm, stage), read = SUBLAYERS[sublayer], stream
        if (hook := f"{norm}.hook_normalized") in hooks:
            steps.append(_norm(config, f"X_norm_{number}", hook, stream, off))
            read = steps[-1].name
        if sublayer == "mlp":
            steps.append(_feed_forward(config, read))
        else:
            steps.append(_attention(config, config.rule(layer), read, sublayer, off))
        if (hook := f"hook_{sublayer}_raw") in hooks:
            steps[-1] = raw = steps[-1]._replace(hook=hook)
            steps.append(_norm(config, f"{raw.name}_norm", f"hook_{sublayer}_out", raw.name, off))
        if parallel:
            continue
        steps.append(_add(f"X_add_{number}", f"hook_{sublayer}_sum", stream, [steps[-1].name], off))
        if config.norm_placement == "post":
            steps.append(_norm(config, f"X_norm_{number}", f"hook_resid_{stage}", steps[-1].name, off))
        stream = steps[-1].name
    if parallel:
        steps.append(_add("X_add", "hook_mlp_sum", "X", ["X_ff"] if "residual" in off else ["X_mha", "X_ff"], off))
    return steps


def _tex(name: str) -> str:
    return name if name == "X" else r"X_\text{" + name[2:].replace("_", r"\_") + "}"


def _linear(x: str, index: str, biased: bool) -> str:
    return rf"{x}\, W_{index} + b_{index}" if biased else rf"{x}\, W_{index}"


def _add(name: str, hook: str, stream: str, written: list[str], off: Sequence[str]) -> Step:
    reads = tuple(written) if "residual" in off else (stream, *written)
    meaning = msg("The residual path carries the stream past the sub-layer, which only has to supply a change.")
    if "residual" in off:
        meaning = msg("The residual path is cut, so the sub-layer's output replaces the stream.")
    return Step(
        name,
        "add",
        msg_in("a step of a block", "Add"),
        hook,
        reads,
        f"{_tex(name)} = {' + '.join(map(_tex, reads))}",
        meaning,
    )


def _norm(config: Config, name: str, hook: str, read: str, off: Sequence[str]) -> Step:
    x = _tex(read)
    if config.norm_kind == "rms":
        formula = rf"\gamma \odot \frac{{{x}}}{{\sqrt{{\operatorname{{mean}}({x}^2) + \epsilon}}}}"
        meaning = msg("Each token's vector is scaled to a root mean square of 1, then multiplied by a learned gain γ.")
    else:
        formula = rf"\gamma \odot \frac{{{x} - \mu}}{{\sqrt{{\sigma^2 + \epsilon}}}}" + r" + \beta" * config.norm_bias
        meaning = msg("Each token's vector is brought to mean 0 and variance 1, then given a learned gain γ.")
        if config.norm_bias:
            meaning = msg(
                "Each token's vector is brought to mean 0 and variance 1, then given a learned gain γ and bias β."
            )
    right = rf"\operatorname{{{norm_name(config)}}}({x}) = {formula}"
    if "norm" in off:
        right, meaning = x, msg("Normalisation is turned off, so this step changes nothing.")
    return Step(name, "norm", norm_name(config), hook, (read,), f"{_tex(name)} = {right}", meaning)


def _attention(config: Config, rule: AttentionRule, read: str, sublayer: str, off: Sequence[str]) -> Step:
    cross = sublayer == "cross_attn"
    name, x = "X_cross" if cross else "X_mha", _tex(read)
    positioned = not cross and "positions" not in off

    def projected(source: str, letter: str) -> str:
        value = _linear(source, letter, config.qkv_bias)
        if letter != "V" and config.qk_norm:
            value = rf"\operatorname{{RMSNorm}}({value})"
        return rf"\operatorname{{rotate}}({value})" if letter != "V" and rule.rotary and positioned else value

    scores = r"Q_h K_h^\top"
    if rule.scale != 1 and "scaling" not in off:
        width = r"d_\text{head}" if rule.scale == config.d_head**-0.5 else f"{rule.scale**-2:g}"
        scores = rf"\frac{{{scores}}}{{\sqrt{{{width}}}}}"
    if rule.cap:
        scores = rf"{rule.cap:g} \tanh\!\left({scores} \Big/ {rule.cap:g}\right)"
    if config.has_distance_bias and positioned:
        scores += " + B_h"
    if (config.causal or rule.window is not None) and not cross:
        scores += " + M"
    heads = rf"\operatorname{{concat}}_h\!\left[\operatorname{{softmax}}\!\left({scores}\right) V_h\right]"
    source = r"X_\text{encoder}" if cross else x
    equation = (
        rf"\begin{{gathered}} {_tex(name)} = \operatorname{{MultiHeadAttention}}({x}{', ' + source if cross else ''})"
        rf" = {_linear(heads, 'O', config.out_bias)}"
        rf" \\[4pt] Q = {projected(x, 'Q')}, \quad K = {projected(source, 'K')}, \quad V = {projected(source, 'V')} \end{{gathered}}"
    )
    title = msg("Cross-attention") if cross else msg("Attention")
    meaning = _attention_meaning(config, rule, cross, off)
    return Step(name, "attention", title, f"hook_{sublayer}_out", (read,), equation, meaning)


def _attention_meaning(config: Config, rule: AttentionRule, cross: bool, off: Sequence[str]) -> str:
    said = [
        msg("Each target token gathers from the encoder's output.")
        if cross
        else msg("Each token gathers from the others: this is how tokens exchange information.")
    ]
    if (config.causal or rule.window is not None) and not cross:
        said.append(msg("M is the mask: it adds −∞ to the scores of tokens that can't be seen."))
    if rule.window is not None and config.causal:
        said.append(msg("In this layer it sees only {window} tokens back.", window=rule.window))
    elif rule.window is not None:
        said.append(msg("In this layer it sees only {window} tokens each way.", window=rule.window))
    if rule.scale not in (1, config.d_head**-0.5) and "scaling" not in off:
        said.append(msg("This model's config gives the {width:g}, in place of the head's width.", width=rule.scale**-2))
    if rule.cap:
        said.append(msg("The tanh is a soft cap, which keeps every score within ±{cap:g}.", cap=rule.cap))
    if config.kv_heads < config.n_heads:
        said.append(msg("Every {count} heads share their keys and values.", count=config.n_heads // config.kv_heads))
    return sentences(*said)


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
    meaning = msg(
        "Each token, on its own, is widened to {units} units, passed through {activation} and narrowed again.",
        units=config.d_mlp,
        activation=activation_name(config),
    )
    equation = f"{_tex('X_ff')} = {_linear(hidden, '2', config.mlp_bias)}"
    return Step("X_ff", "feed-forward", msg("Feed-forward"), "hook_mlp_out", (read,), equation, meaning)
