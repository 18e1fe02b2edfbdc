"""From rows to a report."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from calkit._docstrings import shared_parameters
from calkit._errors import UndefinedError
from calkit._frozen import FrozenMap
from calkit._inputs.options import check_weight_kind, read_bins, read_confidence
from calkit._inputs.sample import read_sample
from calkit._sums import bin_sums
from calkit._tally import Tally
from calkit._types import Bins, Strategy, WeightKind
from calkit.inference._estimate import Estimate
from calkit.metrics._binned import ace_of, ece_of, histogram_loss_of, mce_of, occupied_bins_of
from calkit.metrics._diagram import Diagram, diagram_of, grid_of, natural_scale
from calkit.metrics._edges import bin_edges
from calkit.metrics._losses import brier_of, log_loss_of
from calkit.metrics._ranking import auprc_of, auroc_of, max_f_of
from calkit.metrics._reliability import curve_of
from calkit.report._report import Report


@shared_parameters
def evaluate(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    bins: Bins | None = None,
    strategy: Strategy | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: object = None,
    confidence: float = 0.95,
    weight_kind: WeightKind = "sampling",
) -> Report:
    """Score a model's probabilities on every metric, with one sort.

    A metric that the data leaves undefined carries its reason, and raises no warning.

    Parameters
    ----------
    {y_true}
    {y_prob}
    bins : int or array-like, optional
        The number of bins, or their edges, for the binned metrics and the diagram. With neither
        this nor `strategy`, the metrics get 10 equal bins and the diagram chooses its own.
    strategy : {"uniform", "quantile", "logit"}, optional
        How to place a number of bins. By default, at equal widths.
    {weights}
    {intervals}

    Returns
    -------
    Report

    Examples
    --------
    >>> import calkit
    >>> report = calkit.evaluate([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    >>> report.metrics["auroc"].value
    0.75
    """
    own_bins = bins is None and strategy is None
    strategy = "uniform" if strategy is None else strategy
    setting = read_bins(10 if bins is None else bins, strategy)
    confidence = read_confidence(confidence)
    check_weight_kind(weight_kind)
    sample = read_sample(y_true, y_prob, sample_weight, pos_label)
    tally = Tally.exact(sample)
    edges = bin_edges(sample, setting, strategy, tally)
    sums = bin_sums(sample, edges)
    best_f = cache(lambda: max_f_of(tally))
    statistics: dict[str, Callable[[], float]] = {
        "brier": lambda: brier_of(sample),
        "log_loss": lambda: log_loss_of(sample),
        "auroc": lambda: auroc_of(tally),
        "auprc": lambda: auprc_of(tally),
        "max_f": lambda: best_f()[0],
        "max_f_threshold": lambda: best_f()[1],
        "ece": lambda: ece_of(sums),
        "ace": lambda: ace_of(sums),
        "mce": lambda: mce_of(sums),
        "histogram_loss": lambda: histogram_loss_of(sample, edges),
        "occupied_bins": lambda: occupied_bins_of(sums),
    }
    grid = grid_of(sample)
    curve = curve_of(edges, sums, confidence, weight_kind)
    linear = Diagram(curve, grid, weighted=sample.weights is not None)
    logit = diagram_of(sample, grid, "logit", None, confidence, weight_kind) if own_bins else linear
    lower = np.searchsorted(tally.scores, best_f()[1]) - 1 if tally.total_events else -1
    return Report(
        rows=len(sample),
        events=int(np.count_nonzero(sample.labels.codes(slice(None)))),
        weighted=sample.weights is not None,
        weight_kind=weight_kind,
        observed_rate=tally.prevalence,
        mean_prediction=float(sums.expected.sum() / sums.counts.sum()),
        metrics=FrozenMap({name: _estimate(compute) for name, compute in statistics.items()}),
        curve=curve,
        strategy=strategy if isinstance(setting, int) else "explicit",
        _scale=natural_scale(grid),
        _diagrams={"linear": linear, "logit": logit},
        _below_threshold=float(tally.scores[lower]) if lower >= 0 else -1.0,
    )


def _estimate(statistic: Callable[[], float]) -> Estimate:
    try:
        return Estimate(statistic())
    except UndefinedError as error:
        return Estimate(error.value, reason=error.reason)
