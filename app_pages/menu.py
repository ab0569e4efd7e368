"""The pages, grouped by the question that they answer. A new page needs a folder, and its place here."""

from ..language import msg
from ..panels import Page, View, declared_in
from .attention.page import PAGE as attention
from .block_by_hand.page import PAGE as block_by_hand
from .experiments.page import PAGE as experiments
from .heads.page import PAGE as heads
from .learn.page import PAGE as learn
from .positions.page import PAGE as positions
from .predictions.page import PAGE as predictions
from .residual_stream.page import PAGE as residual_stream
from .syntax.page import PAGE as syntax
from .train.page import PAGE as train
from .treebank.page import PAGE as treebank
from .whole_model.page import PAGE as whole_model
from .why.page import PAGE as why

MENU: dict[str, list[Page]] = {
    "": [attention, positions, residual_stream, syntax, learn],  # one click away
    msg("How is it built?"): [whole_model, block_by_hand, train],
    msg("What do heads do?"): [heads, treebank],
    msg("Why this answer?"): [predictions, why, experiments],
}

PAGES = {page.path: page for pages in MENU.values() for page in pages}
PAGE_SETTINGS = tuple(setting for page in PAGES.values() for setting in page.settings)
SETTINGS = {each.name: each for each in (*declared_in(View), *PAGE_SETTINGS) if each.in_links}
