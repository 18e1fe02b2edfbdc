"""A summary, laid out for a terminal and for a notebook."""

import textwrap
from dataclasses import dataclass
from html import escape

_TEXT_WIDTH, _LEAST_REMARK_WIDTH = 80, 24
_CELL = "text-align:left;padding:0.15em 1.2em 0.15em 0;font-variant-numeric:tabular-nums"


@dataclass(frozen=True)
class Table:
    """Rows of text under a header, whose first cell names the table. The last column is remarks."""

    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Summary:
    """A title, a verdict, tables and notes."""

    title: str
    verdict: str
    tables: list[Table]
    notes: list[str]


def as_text(summary: Summary) -> str:
    """Lay the summary out in aligned columns."""
    blocks = [*map(_filled, (summary.title, summary.verdict)), *map(_table_as_text, summary.tables)]
    return "\n\n".join([*blocks, *map(_filled, summary.notes)])


def as_html(summary: Summary) -> str:
    """Lay the summary out in tables that take their colours from the notebook's theme."""

    def paragraph(text: str) -> str:
        return f'<p style="max-width:42em">{escape(text)}</p>'

    def row(cells: list[str], tag: str) -> str:
        return "".join(f'<{tag} style="{_CELL}">{escape(cell)}</{tag}>' for cell in cells)

    tables = [
        f'<table style="margin:0 0 1em"><tr>{row(table.header, "th")}</tr>'
        + "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in table.rows)
        + "</table>"
        for table in summary.tables
    ]
    title = f"<p><strong>{escape(summary.title)}</strong></p>"
    parts = [title, paragraph(summary.verdict), *tables, *map(paragraph, summary.notes)]
    return f"<div>{''.join(parts)}</div>"


def _filled(text: str, indent: str = "") -> str:
    return textwrap.fill(
        text,
        _TEXT_WIDTH,
        initial_indent=indent,
        subsequent_indent=" " * len(indent),
        break_on_hyphens=False,
    )


def _table_as_text(table: Table) -> str:
    rows = [table.header, *([f"  {first}", *rest] for first, *rest in table.rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    lines = []
    for *cells, remark in rows:
        start = "".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=False))
        fits = len(start) + min(len(remark), _LEAST_REMARK_WIDTH) <= _TEXT_WIDTH
        if remark and fits:
            lines.append(_filled(remark, start))
        else:
            lines += [start.rstrip(), *[_filled(remark, "    ")] * bool(remark)]
    return "\n".join(lines)
