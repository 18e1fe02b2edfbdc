"""Legends that keep clear of the data."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

Entry: TypeAlias = tuple[Artist, str]

# A box fits in the triangle beside the diagonal if its width and height, as shares of the
# axes, sum to less than 1. The rest is room for the points along it.
_MOST_OF_AXES = 0.85
_MOST_HEIGHT = 0.45
_MOST_IN_A_COLUMN = 24


def add_legend(
    ax: Axes, entries: Sequence[Entry], essential: Sequence[Entry], *, above: float = 0.0
) -> None:
    """Add the fullest legend that fits a corner, at least `above` of the way up the axes.

    In small axes the type shrinks, then all but the `essential` entries go. If those do not fit,
    the legend stands beside the axes.
    """
    for shown, size in ((entries, "small"), (entries, "x-small"), (essential, "x-small")):
        if not shown:
            if (old := ax.get_legend()) is not None:
                old.remove()
            return
        legend = _legend(ax, shown, fontsize=size, loc="upper left")
        box = legend.get_window_extent()
        width, height = box.width / ax.bbox.width, box.height / ax.bbox.height
        if width + height <= _MOST_OF_AXES and height <= _MOST_HEIGHT:
            legend.set_bbox_to_anchor((0, above, 1, 1 - above))
            legend.set_loc("best")
            legend.set_in_layout(False)
            return
    if len(essential) <= 3:
        _legend(ax, essential, fontsize="xx-small", loc="best").set_in_layout(False)
    else:
        add_legend_beside(ax, entries, 0.2 * bool(above))  # A second y-axis has its labels there.


def add_legend_beside(ax: Axes, entries: Sequence[Entry], gap: float = 0.0) -> None:
    """Put the legend to the right of the axes."""
    columns = 1 + len(entries) // _MOST_IN_A_COLUMN
    _legend(
        ax, entries, fontsize="small", loc="upper left", bbox_to_anchor=(1 + gap, 1), ncols=columns
    )


def move_legends_below(figure: Figure, axes: Sequence[Axes], entries: Sequence[Entry]) -> None:
    """Replace the panels' legends with one that has each entry once."""
    for ax in axes:
        if (old := ax.get_legend()) is not None:
            old.remove()
    distinct = [(handle, name) for name, handle in {name: h for h, name in entries}.items()]
    columns = min(int(figure.get_figwidth() // 2), len(distinct))
    _legend(figure, distinct, fontsize="small", loc="outside lower center", ncols=columns)


def _legend(ax: Axes | Figure, entries: Sequence[Entry], **options: Any) -> Legend:
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["entry"] * len(entries),  # matplotlib would drop a name that starts with "_".
        framealpha=0.7,
        edgecolor="none",
        labelspacing=0.35,
        handlelength=1.8,
        handletextpad=0.6,
        **options,
    )
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=name, parse_math=False, usetex=False)  # Users' names stay text.
    return legend
