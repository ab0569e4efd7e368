"""From a `transformers` model to a network. Each part is checked against the library's own pass."""

import inspect
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from ...language import msg
from ..abilities import Ability
from ..checkpoint import Settings
from ..config import Config
from ..converters import banned_runs
from ..converters.tasks import opaque_task, task_kind
from ..network import Tokens
from ..sites import StackName
from .examining import UnsuitedError, examine, no_stream, recording
from .heads import OutputHead, TextHead, logits_of
from .network import WrappedNetwork, WrappedStack
from .stack import Anatomy, Reading, agree

# Sizes that differ from each other and from the usual numbers of heads, so that no two axes can be confused.
_ROWS, _TEXT_TOKENS, _TARGET_TOKENS = 2, 11, 7


@torch.inference_mode(False)
def wrap(model: Any, settings: Settings, fills_masks: bool, has_segments: bool) -> WrappedNetwork:
    """`fills_masks` is whether an encoder's head was made for that, and `has_segments` whether its tokenizer gives any."""
    kind = task_kind(settings)
    has_decoder = model.config.is_encoder_decoder and _takes(model, "decoder_input_ids")
    if kind and has_decoder:
        raise UnsuitedError(msg("it is an encoder-decoder with a fine-tuned head"))
    table = model.get_input_embeddings()
    text = _trial_tokens(table, _TEXT_TOKENS)
    target = _trial_tokens(table, _TARGET_TOKENS) if has_decoder else None
    with recording(model) as events:
        given = {"decoder_input_ids": target.ids} if target else {}
        whole = model(input_ids=text.ids, attention_mask=torch.ones_like(text.ids), **given)
    with_states = [tap.module for tap, value in events if hasattr(value, "last_hidden_state")]
    called = {tap.module for tap, _ in events}
    del events
    if not with_states:
        raise no_stream()

    body = model.get_encoder() if target else with_states[-1]
    anatomy, output = examine(body, _table_in(body, table, called), Reading(text), ["self"])
    stacks: dict[StackName, WrappedStack] = {"blocks": WrappedStack(body, anatomy)}
    outputs = [(body, output)]
    if target:
        body, reading = model.get_decoder(), Reading(target, output.last_hidden_state.detach())
        anatomy, output = examine(body, _table_in(body, table, called), reading, ["decoder", "cross"])
        stacks["decoder"] = WrappedStack(body, anatomy)
        outputs.append((body, output))

    final = output.last_hidden_state.detach()
    head, task = None, None
    if kind:
        head_class = TextHead if kind == "text" else OutputHead
        read = final[:, -1 if anatomy.causal else 0] if kind == "text" else final
        task = _checked(head_class(model, outputs, logits_of), read, whole)
    elif anatomy.causal or fills_masks:
        head = _checked(OutputHead(model, outputs, logits_of), final, whole)
    if target and not (head and anatomy.causal):
        raise UnsuitedError(msg("its decoder doesn't write one token after another"))

    config = _config(model, stacks, settings, has_segments, logits_of(whole).shape[-1] if head else None)
    if kind and task:
        config = replace(config, task=opaque_task(settings, kind, logits_of(whole).shape[-1]))
    return WrappedNetwork(model, config, stacks, head, task)


def _takes(module: nn.Module, argument: str) -> bool:
    return argument in inspect.signature(module.forward).parameters


def _trial_tokens(table: nn.Module, length: int) -> Tokens:
    """Take ids from the middle of the vocabulary, since special ones lie at its ends."""
    weight = table.get_parameter("weight")
    ids = (len(weight) // 3 + torch.arange(_ROWS * length, device=weight.device)) % len(weight)
    return Tokens(ids.view(_ROWS, length), (length,) * _ROWS)


def _table_in(stack: Any, usual: nn.Module, called: Collection[nn.Module]) -> nn.Module:
    """Find the module that a stack reads its tokens with. The one that the model names may only share its weights."""
    weight = usual.get_parameter("weight")
    sharing = (each for each in stack.modules() if each in called and getattr(each, "weight", None) is weight)
    return next(sharing, None) or stack.get_input_embeddings()


@torch.no_grad()
def _checked(head: OutputHead, states: Tensor, whole: Any) -> OutputHead | None:
    """Keep a head only if it gives the model's logits from each state alone, whatever its place in the text."""
    try:
        is_right = agree(head(states.flip(-2)).flip(-2), logits_of(whole), states.dtype)
    except Exception:  # it has no logits, or needs more than the states
        return None
    return head if is_right else None


def _config(
    model: Any, stacks: dict[StackName, WrappedStack], settings: Settings, has_segments: bool, predicted: int | None
) -> Config:
    """`predicted` is the size of the language head's vocabulary, if there is one."""
    anatomies = [anatomy for _, anatomy in stacks.values()]
    lacks = _lacks(anatomies)
    configs = [_stack_config(model, stack, lacks) for stack in stacks.values()]
    if predicted:
        configs[-1] = replace(configs[-1], language_head="opaque", vocab_size=predicted)
    config = configs[0]
    if has_segments and _takes(stacks["blocks"].module, "token_type_ids"):
        config = replace(config, n_segments=0 if config.causal else getattr(model.config, "type_vocab_size", 3))

    library_ids = model.generation_config.to_dict() if model.can_generate() else {}
    writing = settings.with_defaults(**library_ids)
    begin, stops = writing.ids("bos_token_id"), writing.ids("eos_token_id")
    config = replace(config, stop_ids=stops, banned=banned_runs(writing))
    if len(configs) == 1:
        return replace(config, begin_id=next(iter(begin or stops), None))
    if not (start := writing.ids("decoder_start_token_id") or begin):
        raise UnsuitedError(msg("its config doesn't name the token that its decoder starts with"))
    start_ids = start[0], *writing.ids("forced_bos_token_id")
    return replace(config, decoder=replace(configs[1], cross_attention=True), start_ids=start_ids)


def _lacks(anatomies: Sequence[Anatomy]) -> tuple[Ability, ...]:
    lacks: list[Ability] = ["insides"]
    if not all(each.head_outputs for each in anatomies):
        lacks.append("heads_off")
    if any(len(layers) < each.n_layers for each in anatomies for layers in each.layers.values()):
        lacks.append("rollout")
    if anatomies[-1].last_block:
        lacks.append("lens")
    return tuple(lacks)


def _stack_config(model: Any, stack: WrappedStack, lacks: tuple[Ability, ...]) -> Config:
    anatomy = stack.anatomy
    described = getattr(stack.module, "config", model.config).get_text_config()
    d_mlp = getattr(described, "intermediate_size", None)  # only for estimates of time and memory
    return Config(
        vocab_size=len(anatomy.embedding.module.get_parameter("weight")),
        d_model=anatomy.d_model,
        n_layers=anatomy.n_layers,
        n_heads=anatomy.n_heads,
        d_head=anatomy.d_head or max(anatomy.d_model // anatomy.n_heads, 1),
        d_mlp=d_mlp if isinstance(d_mlp, int) else 4 * anatomy.d_model,
        n_positions=_most_positions(stack.module, described),
        embed_scale=anatomy.embed_scale,
        causal=anatomy.causal,
        lacks=lacks,
        no_attention=tuple(
            layer for layer in range(anatomy.n_layers) if any(layer not in has for has in anatomy.layers.values())
        ),
    )


def _most_positions(stack: Any, config: Any) -> int | None:
    most = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
    if not isinstance(most, int) or most < 1:
        return None
    for name, table in stack.named_modules():
        if name.endswith("position_embeddings") and getattr(table, "padding_idx", None) is not None:
            most -= table.padding_idx + 1  # positions start after it
    if getattr(config, "attention_type", None) == "block_sparse":  # on longer texts, BigBird keeps no matrix
        most = min(most, (5 + 2 * config.num_random_blocks) * config.block_size)
    return most
