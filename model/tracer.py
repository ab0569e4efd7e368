"""Running a model on text that is already encoded, and recording what it does."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from types import MappingProxyType
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from .costs import Lengths, as_recorded, lengths_of, long_sites
from .encoding import Encoding
from .experiment import Experiment
from .hooks import MATRICES, Hook, Selector, check_hooks, has_hook, selected
from .network import Batch
from .runner import pad, run_batch
from .sites import SITES, StackName, matrix_place, place_of, site_config, site_names, stack_config
from .trace import Trace

if TYPE_CHECKING:
    from .model import Model

_BASIC = ("hook_pattern", ".0.hook_resid_pre", "hook_resid_post", "hook_final")


@dataclass(frozen=True)
class Tracer:
    model: Model

    @property
    def basic_hooks(self) -> frozenset[str]:
        """The hooks that a trace's attention, residual norms and logits are made from."""
        return frozenset(name for name in self.model.hook_names if name.endswith(_BASIC))

    def hooks_to_keep(self, keep: Selector | Iterable[str] | None) -> Collection[str]:
        """List the hooks that `keep` names or accepts, with the basic ones. None asks for all."""
        if keep is None:
            return self.model.hook_names
        selectors = [keep] if isinstance(keep, str) or callable(keep) else keep
        asked = {name for selector in selectors for name in selected(selector, self.model.hook_names)}
        return asked | self.basic_hooks

    def trace(
        self,
        encodings: Mapping[StackName, Encoding],
        experiment: Experiment,
        hooks: Sequence[Hook] = (),
        *,
        keep: Collection[str] | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> Trace:
        """Run the model and record `keep`, or everything. Without a target, an encoder runs alone."""
        model = self.model
        lengths = lengths_of(encodings)
        if hooks:
            check_hooks(hooks, model.hook_names)
        experiment.check(model.config)
        experiment.check_links({"decoder": model.token_limit, **lengths})
        wanted = model.hook_names if keep is None else keep
        recording = as_recorded(model.config, lengths, self.recorded_at_once(lengths, wanted, hooks))
        model.room.check(lengths, recording, [name for name in model.hook_names if has_hook(hooks, name)])
        long = long_sites(model.config, lengths)
        edited: dict[str, Tensor] = {}

        def keep_edited(name: str, value: Tensor) -> None:
            if name.endswith(MATRICES) and matrix_place(name)[0] in long:  # queries and keys no longer give it
                model.room.check_weights(value.numel() + sum(each.numel() for each in edited.values()))
                edited[name] = value

        # Each layer's weights go straight into one tensor, so that they are never held twice.
        patterns = self._empty_patterns(lengths)
        places = {
            SITES[site].hook(layer, "pattern"): weights[None]
            for site, layers in patterns.items()
            for layer, weights in enumerate(layers)
        }
        done = count(1)
        blocks = sum(stack_config(model.config, stack).n_layers for stack in encodings)
        recorded = run_batch(
            model.network,
            self.batch_of(encodings),
            recording,
            experiment=experiment,
            hooks=hooks,
            after_block=(lambda: progress(next(done) / blocks)) if progress else None,
            into=places,
            after_edit=keep_edited if long else None,
        )
        recorded |= edited
        activations = {name: recorded.pop(name)[0].cpu() for name in list(recorded)}
        ran = (name for name in model.hook_names if name in wanted and place_of(name)[0] in lengths)
        deferred = {name for name in ran if name not in activations} | self._matrices(long)
        return Trace(
            model, MappingProxyType(dict(encodings)), experiment, tuple(hooks), activations, patterns, tuple(deferred)
        )

    def recorded_at_once(
        self, lengths: Lengths, wanted: Collection[str], hooks: Sequence[Hook] = ()
    ) -> Collection[str]:
        """Where all of a long text's activations are wanted, most wait until they are read. But hooks run only once."""
        is_all = len(wanted) == len(self.model.hook_names)
        return self.basic_hooks if is_all and not hooks and long_sites(self.model.config, lengths) else wanted

    def _matrices(self, sites: Collection[str]) -> set[str]:
        return {name for name in self.model.hook_names if name.endswith(MATRICES) and matrix_place(name)[0] in sites}

    def record_more(self, trace: Trace, names: Collection[str]) -> dict[str, Tensor]:
        """Record activations that a trace didn't keep. Only the blocks from the first to the last of them run again."""
        stack, layer = min(map(place_of, names))
        recorded = run_batch(
            self.model.network,
            self.batch_of(trace.encodings),
            names,
            experiment=trace.experiment,
            hooks=trace.hooks,
            resume=trace.resume(stack, layer),
        )
        return {name: value[0].cpu() for name, value in recorded.items()}

    def batch_of(self, encodings: Mapping[StackName, Encoding], rows: int = 1) -> Batch:
        """Make a batch of one text and its target, `rows` times over."""
        targets = [encodings["decoder"]] * rows if "decoder" in encodings else None
        return pad(self.model.network, [encodings["blocks"]] * rows, targets)

    def _empty_patterns(self, lengths: Lengths) -> dict[str, Tensor]:
        """Allocate [layer, head, query, key] for each site that will run and isn't long."""
        patterns = {}
        for name in site_names(self.model.config):
            site = SITES[name]
            if site.stack in lengths and name not in long_sites(self.model.config, lengths):
                config = site_config(self.model.config, name)
                shape = config.n_layers, config.n_heads, lengths[site.stack], lengths[site.key_stack]
                patterns[name] = torch.empty(shape, dtype=self.model.network.dtype)
        return patterns
