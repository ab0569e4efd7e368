"""The frame of an HTML file that may load nothing from anywhere."""

from html import escape

from ..language import current_language, translated
from .tables import FORMAT_VERSION

_PAGE = """<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="headscope-format-version" content="{version}">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
<body>
{body}
</html>
"""  # English


def offline_page(title: str, style: str, body: str, language: str | None = None) -> str:
    language = language or current_language()
    title = translated(title, language)
    return _PAGE.format(language=language, version=FORMAT_VERSION, title=escape(title), style=style, body=body)
