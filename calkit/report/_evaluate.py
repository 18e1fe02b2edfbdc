"""From rows to a report."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from calkit._docstrings import shared_parameters
from calkit._errors import InputError
from calkit._frozen import FrozenMap
from calkit._inputs.groups import read_groups
from calkit._inputs.options import read_bins, read_confidence, read_generator
from calkit._types import Bins, Floats, Indexes, Seed, Strategy, WeightKind
from calkit.inference._analysis import Analysis, degenerate_data_allowed
from calkit.inference._curves import Sketch
from calkit.inference._figures import ESTIMATES, Figures
from calkit.inference._ranges import ranges_at
from calkit.inference._tests import tests_of
from calkit.metrics._diagram import Diagram, diagram_of, grid_of, natural_scale
from calkit.metrics._net_benefit import decision_curve_of
from calkit.metrics._reliability import curve_of
from calkit.report._groups import sentence_of, table_of
from calkit.report._report import Report
from calkit.report._verdict import Evidence, verdict_of

_MOST_GROUPS = 10_000


@shared_parameters
@degenerate_data_allowed
def evaluate(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    by: ArrayLike | None = None,
    bins: Bins | None = None,
    strategy: Strategy | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: object = None,
    confidence: float = 0.95,
    weight_kind: WeightKind = "sampling",
    cluster: ArrayLike | None = None,
    random_state: Seed = 0,
) -> Report:
    """Say whether a model's probabilities can be trusted, where not, and how surely.

    A figure that the data leaves undefined carries its reason, and raises no warning.

    Parameters
    ----------
    {y_true}
    {y_prob}
    by : array-like of shape (n,), optional
        Each row's subgroup. Each also gets a report of its own.
    {report_bins}
    {weights}
    {intervals}
    {cluster}
    {random_state}

    Returns
    -------
    Report

    Examples
    --------
    >>> import calkit
    >>> calkit.evaluate([1] * 40 + [0] * 960, [0.005, 0.015] * 500).status
    'miscalibrated'
    """
    settings = Settings.read(bins, strategy, confidence, random_state)
    analysis = Analysis.read(y_true, y_prob, sample_weight, pos_label, weight_kind, cluster)
    members = {} if by is None else _read_members(by, y_true, analysis)
    report = report_of(analysis, settings)
    if by is None:
        return report
    groups = {name: report_of(analysis.take(rows), settings) for name, rows in members.items()}
    table = table_of(groups, settings.confidence)
    verdict = f"{report.verdict} {sentence_of(table)}"
    return replace(report, groups=FrozenMap(groups), group_table=FrozenMap(table), verdict=verdict)


@dataclass(frozen=True)
class Settings:
    """The options of a report, checked."""

    bins: int | Floats
    strategy: Strategy
    diagram_chooses_bins: bool
    confidence: float
    seed: Any  # Each report starts from it, so a group's equals that of its rows alone.

    @classmethod
    def read(
        cls, bins: object, strategy: Strategy | None, confidence: object, random_state: Seed
    ) -> Self:
        """Check them."""
        placing = "uniform" if strategy is None else strategy
        setting = read_bins(10 if bins is None else bins, placing)
        read_generator(random_state)
        own_bins = bins is None and strategy is None
        return cls(setting, placing, own_bins, read_confidence(confidence), random_state)


def report_of(analysis: Analysis, settings: Settings) -> Report:
    """Work out every figure."""
    sample, tally, kind, level = (
        analysis.sample,
        analysis.tally,
        analysis.weight_kind,
        settings.confidence,
    )
    figures = Figures(
        analysis, level, settings.bins, settings.strategy, read_generator(settings.seed)
    )
    metrics = {name: figures.estimate(name) for name in ESTIMATES}
    evidence, (certain, wrong) = Evidence.of(figures), analysis.line.certain
    status, verdict = verdict_of(evidence, level)
    grid, edges = grid_of(sample), figures.edges
    curve = curve_of(edges, figures.sums, level, kind, analysis.widening(edges, level))
    linear = logit = Diagram(curve, grid, weighted=sample.weights is not None)
    if settings.diagram_chooses_bins:
        logit = diagram_of(sample, grid, "logit", None, level, kind, analysis.widening)
    lower = np.searchsorted(tally.scores, analysis.best_f[1]) - 1 if tally.total_events else -1
    return Report(
        verdict=verdict,
        status=status,
        rows=len(sample),
        events=analysis.events,
        weighted=sample.weights is not None,
        weight_kind=kind,
        clusters=None if analysis.design.clusters is None else analysis.design.clusters.count,
        confidence=level,
        observed_rate=tally.prevalence,
        mean_prediction=analysis.overall.expected / tally.total,
        certain=certain,
        certain_and_wrong=wrong,
        metrics=FrozenMap(metrics),
        ranges=ranges_at(evidence.ranges, level),
        tests=FrozenMap(tests_of(analysis)),
        curve=curve,
        strategy=settings.strategy if isinstance(settings.bins, int) else "explicit",
        groups=FrozenMap({}),
        group_table=FrozenMap({}),
        _evidence=evidence,
        _sketch=Sketch.of(analysis, level),
        _decisions=decision_curve_of(sample, tally, None),
        _scale=natural_scale(grid),
        _diagrams={"linear": linear, "logit": logit},
        _below_threshold=float(tally.scores[lower]) if lower >= 0 else -1.0,
    )


def _read_members(by: object, y_true: object, analysis: Analysis) -> dict[Any, Indexes]:
    groups, weights = read_groups(by, "by", y_true, len(analysis.sample)), analysis.sample.weights
    if len(groups.names) > _MOST_GROUPS:
        raise InputError(
            f"by has {len(groups.names):,} different values, and at most {_MOST_GROUPS:,} are "
            "allowed. Put a measurement into bands; pass an identifier as cluster."
        )
    members = groups.members()
    for name, rows in members.items():
        if weights is not None and not weights[rows].any():
            raise InputError(f"sample_weight is zero for all of group {name!r:.60}. Drop its rows.")
    return members
