"""The page's markup. Every function escapes the plain text that it is given."""

import base64
import io
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from html import escape
from typing import Any

from sparsetc._runtime.errors import shortened
from sparsetc.report._drawing import import_matplotlib

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #f3f5f8; margin: 0 }
main { max-width: 1120px; margin: auto; padding: 20px; overflow-wrap: anywhere }
h1 { font-size: 26px; margin: 0 0 14px }
h2 { font-size: 17px; margin: 0 }
p { color: #505b69; font-size: 14px; margin: 4px 0 10px }
.row { display: flex; flex-wrap: wrap; gap: 14px; margin-bottom: 14px }
section, .figure { background: white; border: 1px solid #dde2e9; border-radius: 8px;
  padding: 14px 18px; min-width: 0 }
section { flex: 1 1 400px }
.figure { flex: 1 1 170px }
.figure b { display: block; font-size: 28px }
.figure p { margin: 0 }
img { display: block; width: 100%; height: auto }
table { border-collapse: collapse; width: 100%; font-size: 14px;
  font-variant-numeric: tabular-nums }
.scroll { overflow-x: auto }
th, td { text-align: left; vertical-align: top; padding: 3px 10px 3px 0;
  border-bottom: 1px solid #e8ebf0; overflow-wrap: normal }
td { max-width: 32em; overflow-wrap: break-word }
.number { text-align: right }
td span { display: block; min-width: 14em }
td.number { white-space: nowrap }
@media (max-width: 500px) { main { padding: 10px } section { padding: 12px 10px }
  table { font-size: 13px } th, td { padding-right: 6px } }
"""
SHORT_NAME, SENTENCE_WORDS, MOST_CELL_CHARACTERS = 12, 4, 400
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def document(title: str, rows: Iterable[Iterable[str]]) -> str:
    body = "\n".join(f'<div class="row">\n{"".join(row)}</div>' for row in rows)
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        f"<title>{escape(title)}</title>\n<style>{STYLE}</style>\n</head>\n"
        f"<body>\n<main>\n<h1>{escape(title)}</h1>\n{body}\n</main>\n</body>\n</html>\n"
    )


class Thumbnail(bytes):
    """A cell that is a JPEG."""


def key_figure(name: str, value: str, note: str) -> str:
    return f'<div class="figure">{escape(name)}<b>{escape(value)}</b><p>{escape(note)}</p></div>\n'


def section(heading: str, note: str, *markup: str) -> str:
    return f"<section><h2>{escape(heading)}</h2><p>{escape(note)}</p>{''.join(markup)}</section>\n"


def table(columns: Mapping[str, Any], numbers: Collection[str] = ()) -> str:
    """The columns named in `numbers` are set to the right, and never broken."""
    kinds = [' class="number"' if name in numbers else "" for name in columns]

    def line(tag: str, cells: Iterable[Any]) -> str:
        parts = zip(kinds, map(_breakable, cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{text}</{tag}>' for kind, text in parts)}</tr>\n"

    lines = [line("td", cells) for cells in zip(*columns.values(), strict=True)]
    markup = f'<div class="scroll"><table>{line("th", columns)}{"".join(lines)}</table></div>'
    return markup if lines else ""


def _breakable(cell: Any) -> str:
    """A long name may wrap after its underscores."""
    if isinstance(cell, Thumbnail):
        encoded = base64.b64encode(cell).decode()
        return f'<img alt="" height="64" src="data:image/jpeg;base64,{encoded}">'
    text = escape(shortened(str(cell), MOST_CELL_CHARACTERS))
    if text.count(" ") >= SENTENCE_WORDS:  # or a narrow page would give it a word to a line
        return f"<span>{text}</span>"
    return text.replace("_", "_<wbr>") if len(text) > SHORT_NAME else text


def image(draw: Callable[[Any], Any], inches: tuple[float, float], description: str) -> str:
    """An SVG whose text is left to the browser, which has fonts for more scripts."""
    figure = import_matplotlib("figure").Figure(inches, layout="constrained")
    stream = io.BytesIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "sparsetc"}
    with import_matplotlib("style").context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        draw(figure.add_subplot())
        figure.savefig(stream, format="svg", metadata={"Date": None}, facecolor="white")
    encoded = base64.b64encode(stream.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{encoded}">'
