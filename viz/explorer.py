"""The explorer as HTML that needs no server and no network: for notebooks and for course pages."""

import json
import uuid
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path

from ..analysis.maps import AttentionMaps, attention_maps
from ..model.errors import TooLongError
from ..model.files import write_whole
from ..model.sites import site_names
from ..model.trace import Trace
from . import payload
from .scripts import WEB, bundle, stylesheet
from .tables import FORMAT_VERSION, check_size

MAX_VALUES = 20_000_000
SITE_TITLES = {"self": "Encoder", "decoder": "Decoder", "cross": "Cross-attention"}

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="headscope-format-version" content="{version}">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; }}
body {{ max-width: 1280px; margin: 0 auto; padding: 16px 24px; font-family: system-ui, sans-serif; }}
h1 {{ font-size: 1.15rem; }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


@dataclass(frozen=True, eq=False)
class Explorer:
    """Every head of one or more views. It shows itself in a notebook, and saves as one file."""

    views: Mapping[str, AttentionMaps]
    selection: payload.Selection
    remark: str = ""

    def fragment(self) -> str:
        check_size(sum(view.values.numel() for view in self.views.values()), MAX_VALUES, "an HTML explorer")
        tabs = [
            {
                "title": title,
                "bulk": b64encode(payload.bulk(view, with_detail=True)).decode(),
                "focus": b64encode(payload.focus(view, self.selection if at == 0 else payload.Selection())).decode(),
            }
            for at, (title, view) in enumerate(self.views.items())
        ]
        host = f"headscope-{uuid.uuid4().hex}"
        style = stylesheet(WEB / "controls.css", WEB / "explorer.css")
        arguments = json.dumps([host, style, tabs, self.remark]).replace("<", "\\u003c")
        script = f"(() => {{\n{bundle(WEB / 'standalone.js')}\nshowStandalone(...{arguments});\n}})();"
        return f'<div id="{host}">This view needs JavaScript. In Jupyter, trust the notebook or run the cell again.</div>\n<script>{script}</script>'

    def page(self) -> str:
        model = next(iter(self.views.values())).model
        return _PAGE.format(
            version=FORMAT_VERSION,
            title=escape(f"Attention in {model}" if model else "Attention"),
            body=self.fragment(),
        )

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), self.page().encode())

    def __repr__(self) -> str:
        return f"<Explorer of {list(next(iter(self.views.values())).values.shape)} attention>"

    def _repr_html_(self) -> str:
        try:
            return self.fragment()
        except TooLongError as error:
            return f"<p>{escape(str(error))}</p>"


def trace_explorer(
    trace: Trace, first: AttentionMaps | None = None, selection: payload.Selection | None = None
) -> Explorer:
    """An explorer with a tab for each kind of attention that the model has, opening on `first`."""
    first = first or attention_maps(trace)
    others = (
        attention_maps(trace, site=site, reading=first.reading, unit=first.unit)
        for site in site_names(trace.config)
        if site != first.site
    )
    views = {SITE_TITLES[view.site]: view for view in (first, *others)}
    return Explorer(
        views, selection or payload.Selection(), f"Changed run: {trace.experiment}." if trace.experiment else ""
    )
