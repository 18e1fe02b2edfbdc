"""A report's summary, laid out for a terminal and for a notebook."""

import textwrap
from html import escape

from calkit.report._summary import Summary

_TEXT_WIDTH = 80
_CELL = "text-align:left;padding:0.15em 1.2em 0.15em 0;"


def as_text(summary: Summary) -> str:
    """Lay the summary out in aligned columns of plain ASCII."""
    lines = [line for section in summary.sections.values() for line in section]
    name_width = max(len(line.name) for line in lines)
    value_width = max(len(line.value) for line in lines)
    blocks = [summary.title]
    for heading, section in summary.sections.items():
        rows = [heading]
        for line in section:
            start = f"  {line.name:{name_width}}  {line.value:{value_width}}  "
            indents = {"initial_indent": start, "subsequent_indent": " " * len(start)}
            rows.append(textwrap.fill(line.remark, _TEXT_WIDTH, **indents))  # type: ignore[arg-type]
        blocks.append("\n".join(rows))
    blocks += [textwrap.fill(note, _TEXT_WIDTH) for note in summary.notes]
    return "\n\n".join(blocks)


def as_html(summary: Summary) -> str:
    """Lay the summary out as a table that takes its colours from the notebook's theme."""
    rows = []
    for heading, section in summary.sections.items():
        rows.append(
            f'<tr><th colspan="3" style="{_CELL}padding-top:0.8em">{escape(heading)}</th></tr>'
        )
        rows += [
            f'<tr><td style="{_CELL}padding-left:1em">{escape(line.name)}</td>'
            f'<td style="{_CELL}font-variant-numeric:tabular-nums">{escape(line.value)}</td>'
            f'<td style="{_CELL}opacity:0.7">{escape(line.remark)}</td></tr>'
            for line in section
        ]
    notes = "".join(f'<p style="max-width:42em">{escape(note)}</p>' for note in summary.notes)
    title = f"<p><strong>{escape(summary.title)}</strong></p>"
    return f"<div>{title}<table>{''.join(rows)}</table>{notes}</div>"
