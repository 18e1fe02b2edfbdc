"""The reliability diagram."""

from collections.abc import Mapping
from typing import Any, Literal

from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from calkit._docstrings import shared_parameters
from calkit._inputs.options import check_choice, check_weight_kind, read_confidence, read_models
from calkit._inputs.sample import read_sample
from calkit._types import Bins, Strategy, WeightKind
from calkit.metrics._diagram import Scale, chosen_edges, diagram_of, grid_of, natural_scale
from calkit.plot._frame import Density
from calkit.plot._reliability_display import ReliabilityDisplay, draw, scale_on
from calkit.plot._style import check_axes


@shared_parameters
def reliability_diagram(
    y_true: ArrayLike,
    y_prob: ArrayLike | Mapping[Any, ArrayLike],
    *,
    ax: Axes | None = None,
    label: str | None = None,
    scale: Literal["auto", "linear", "logit"] = "auto",
    density: Density = "panel",
    bins: Bins | None = None,
    strategy: Strategy | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: object = None,
    confidence: float = 0.95,
    weight_kind: WeightKind = "sampling",
) -> ReliabilityDisplay:
    """Draw the observed rate against the mean prediction, with intervals and the density.

    Points above the diagonal mean that the model understates the risk. A second call with the
    same `ax` adds its models to the diagram there, which keeps its scale and density. Axes that
    are shared get one scale and one range.

    Parameters
    ----------
    {y_true}
    {models}
    {axes}
    scale : {"auto", "linear", "logit"}, default "auto"
        "auto" takes log-odds axes when either class is under 5%, observed or predicted, or when
        80% of predictions are within 0.05 of an end without being on it.
    density : {"panel", "overlay", None}, default "panel"
        Show each class's predictions in a panel below, on a second y-axis, or not at all.
    bins : int or array-like, optional
        The number of bins, or their edges. With neither this nor `strategy`, linear axes get 10
        equal bins, and log-odds axes get bins sized by the events they expect.
    strategy : {"uniform", "quantile", "logit"}, optional
        How to place a number of bins. By default, in equal steps along the axis.
    {weights}
    {intervals}

    Returns
    -------
    ReliabilityDisplay

    Examples
    --------
    >>> import numpy as np
    >>> from calkit import plot
    >>> rng = np.random.default_rng(0)
    >>> p = rng.uniform(size=1000)
    >>> y = rng.uniform(size=1000) < p
    >>> display = plot.reliability_diagram(y, {"honest": p, "timid": p / 2})
    >>> list(display.curves_)
    ['honest', 'timid']
    """
    check_axes(ax)
    check_choice(scale, "scale", ("auto", "linear", "logit"))
    check_weight_kind(weight_kind)
    confidence = read_confidence(confidence)
    samples = {
        model: read_sample(y_true, values, sample_weight, pos_label, name=name)
        for model, (name, values) in read_models(y_prob, label).items()
    }
    grids = {model: grid_of(sample) for model, sample in samples.items()}
    chosen: Scale
    if scale == "auto":
        any_logit = any(natural_scale(grid) == "logit" for grid in grids.values())
        chosen = scale_on(ax) or ("logit" if any_logit else "linear")
    else:
        chosen = scale
    diagrams = {}
    for model, sample in samples.items():
        edges = chosen_edges(sample, grids[model], bins, strategy, chosen)
        diagrams[model] = diagram_of(sample, grids[model], chosen, edges, confidence, weight_kind)
    return draw(diagrams, chosen, ax, density)
