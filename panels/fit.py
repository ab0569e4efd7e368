"""Bringing a view within a model and a text. After that no page has to check a setting."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from ..analysis.heads import clearest_head, rank_heads
from ..language import msg
from ..model.catalogue import CATALOGUE
from ..model.errors import HeadscopeError
from ..model.model import Model
from ..model.sites import site_config, site_names
from ..scheduling.request import remembered
from .choices import nearest_head
from .limits import UNABLE
from .needs import applies
from .run import Run
from .setting import Setting, declared_in, defaults
from .view import FIRST_SENTENCE, MapOptions, View

_VERB, _SUBJECT = "opened", "girl"  # of the first sentence
_CLEAR_WEIGHT = 0.4


class Misfit(NamedTuple):
    """A value that had to go."""

    setting: Setting[Any]
    value: Any
    reason: str

    @property
    def written(self) -> str:
        return self.setting.codec.write(self.value)


def fit(view: View, model: Model, page_settings: Iterable[Setting[Any]] = ()) -> tuple[Run, View, list[Misfit]]:
    """Give the run that a view asks for, the view as it fits that run, and what had to change."""
    if View.layer not in view and View.head not in view:
        layer, head = _opening_head(model, view.site if view.site in site_names(model.config) else "self")
        view = view.replace({View.layer: layer, View.head: head})
    view, misfits = within_limits(view, model, (*declared_in(View), *page_settings))
    if view.layer in site_config(model.config, view.site).no_attention:
        misfits.append(Misfit(View.layer, view.layer, msg("this layer has no attention")))
        view = view.replace({View.layer: nearest_head(model.config, view.chosen_head).layer})
    return Run.of_view(view, model), view, misfits


def within_limits(view: View, model: Model, settings: Iterable[Setting[Any]]) -> tuple[View, list[Misfit]]:
    misfits = []
    for setting in settings:
        value = view[setting]
        if value != setting.default and not applies(setting, model.config):
            misfits.append(Misfit(setting, value, UNABLE))
            view = view.replace(defaults(setting))
            continue
        if setting.limit is None or (value == setting.default and setting.fallback is None):
            continue
        with suppress(
            HeadscopeError
        ):  # the page says what is wrong with the text, and the value waits for a better one
            if reason := setting.limit(value, Run.of_view(view, model), view):
                misfits.append(Misfit(setting, value, reason))
                view = view.replace({setting: setting.default if setting.fallback is None else setting.fallback})
    return view, misfits


def _opening_head(model: Model, site: str) -> tuple[int, int]:
    if model.name in CATALOGUE and (head := CATALOGUE[model.name].opens_on):
        return head
    try:
        return _most_readable_head(model, site)
    except HeadscopeError:  # it can't read even that sentence
        return site_config(model.config, site).attention_layers[0], 0


@remembered
def _most_readable_head(model: Model, site: str) -> tuple[int, int]:
    """Find a head that links the first sentence's verb and subject, or else the one with the clearest pattern."""
    run = Run(model, FIRST_SENTENCE, target="" if site == "self" else None)
    if site == "self":
        by_word = run.maps(MapOptions(unit="word"))
        words = [tick.label for tick in by_word.keys]
        if _VERB in words and _SUBJECT in words:
            verb, subject = words.index(_VERB), words.index(_SUBJECT)
            either_way = by_word.values[..., verb, subject].maximum(by_word.values[..., subject, verb])
            ((head, weight),) = rank_heads(either_way, 1)
            if weight >= _CLEAR_WEIGHT:
                return head[:2]
    return clearest_head(run.maps(MapOptions(site)))[:2]
