"""The explorer as HTML that needs no server and no network: for notebooks and for course pages."""

import json
import uuid
from base64 import b64encode
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

from ..analysis.maps import AttentionMaps
from ..language import msg, sentences, translated
from ..model.catalogue import model_title
from ..model.errors import TooLongError
from ..model.files import write_whole
from . import payload
from .offline import offline_page
from .scripts import WEB, bundle, stylesheet
from .tables import Table, attention_table, check_size

MAX_VALUES = 20_000_000
SITE_TITLES = {"self": msg("Encoder"), "decoder": msg("Decoder"), "cross": msg("Cross-attention")}
MEANINGS = {
    "weights": msg("Each row shows where one token looks; brighter means more weight."),
    "scores": msg(
        "Each row holds one token's scores. The softmax turns a row into weights, so only its differences matter."
    ),
    "norms": msg(
        "Each weight times the length of the vector that it carries: how much a token really takes from another."
    ),
    "rollout": msg("How much of each token at this depth comes from each input token, if attention only mixed them."),
}

_STYLE = """
:root { color-scheme: light dark; }
body { max-width: 1280px; margin: 0 auto; padding: 16px 24px; font-family: system-ui, sans-serif; }
h1 { font-size: 1.15rem; }
"""  # English


@dataclass(frozen=True, eq=False)
class Explorer:
    """Every head of one kind of attention. It shows itself in a notebook, and saves as one file."""

    maps: AttentionMaps
    selection: payload.Selection
    scores: payload.GridScores | None = None
    about: tuple[str, ...] = ()  # lines that say what it shows
    off: frozenset[tuple[int, int]] = frozenset()  # the heads that are switched off
    other_sites: tuple["Explorer", ...] = ()  # an encoder-decoder's, as further tabs
    grid_only: bool = False  # in the app, where a long text is shown beside it

    def describe(self) -> str:
        """How to use it, and how to read it."""
        if self.grid_only:
            return sentences(
                msg("Click a thumbnail or use the arrow keys."),
                msg("Each thumbnail is one head's attention between the passages of the whole text."),
            )
        has_pieces = any(tick.continues for tick in self.maps.queries)
        return sentences(
            msg("Click a thumbnail or use the arrow keys."),
            MEANINGS[self.maps.reading],
            msg("Stronger lines mean more."),
            msg("A dot marks a later piece of a word.") if has_pieces else "",
            self.maps.on_windows,
            self.maps.on_layers,
            self.maps.note,
        )

    def table(self) -> Table:
        table = attention_table(self.maps)
        if self.scores is None:
            return table
        scores = self.scores.values.float().numpy()
        return Table((*table.columns, self.scores.title), ((*row, scores[row[0], row[1]]) for row in table.rows))

    def tab(self, slide: bool = False) -> dict[str, str]:
        """What viz/web/standalone.js draws. A slide says elsewhere what it shows."""
        about, how = () if slide else self.about, replace(self, grid_only=False).describe()
        focus = payload.focus(self.maps, self.selection, self.scores, self.off, about=about, help=how, slide=slide)
        return {
            "title": translated(SITE_TITLES[self.maps.site]),
            "bulk": b64encode(payload.bulk(self.maps, with_detail=True)).decode(),
            "focus": b64encode(focus).decode(),
        }

    def fragment(self) -> str:
        sites = self, *self.other_sites
        check_size(sum(each.maps.values.numel() for each in sites), MAX_VALUES, msg("an HTML explorer"))
        tabs = [each.tab() for each in sites]
        host = f"headscope-{uuid.uuid4().hex}"
        style = stylesheet(WEB / "controls.css", WEB / "explorer.css")
        arguments = json.dumps([host, style, tabs]).replace("<", "\\u003c")
        script = f"(() => {{\n{bundle(WEB / 'standalone.js')}\nshowStandalone(...{arguments});\n}})();"
        unscripted = msg("This view needs JavaScript. In Jupyter, trust the notebook or run the cell again.")
        return f'<div id="{host}">{escape(translated(unscripted))}</div>\n<script>{script}</script>'

    def page(self) -> str:
        title = msg("Attention in {model}", model=model_title(self.maps.model)) if self.maps.model else msg("Attention")
        return offline_page(title, _STYLE, f"<h1>{escape(translated(title))}</h1>\n{self.fragment()}")

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), self.page().encode())

    def __repr__(self) -> str:
        return f"<Explorer of {list(self.maps.values.shape)} attention>"

    def _repr_html_(self) -> str:
        try:
            return self.fragment()
        except TooLongError as error:
            return f"<p>{escape(str(error))}</p>"
