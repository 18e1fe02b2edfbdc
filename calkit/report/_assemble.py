"""Put a report together, from rows or from a stream's totals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np

from calkit._frozen import FrozenMap
from calkit._inputs.options import read_bins, read_confidence, read_generator
from calkit._types import Floats, Seed, Strategy
from calkit.inference._analysis import Analysis
from calkit.inference._curves import Sketch
from calkit.inference._figures import ESTIMATES, Figures
from calkit.inference._ranges import ranges_at
from calkit.inference._tests import tests_of
from calkit.metrics._diagram import Diagram, diagram_of, natural_scale
from calkit.metrics._net_benefit import decision_curve_of
from calkit.metrics._reliability import curve_of
from calkit.metrics._source import InMemory
from calkit.report._groups import sentence_of, table_of
from calkit.report._report import Report
from calkit.report._verdict import Evidence, verdict_of

AnyReport = TypeVar("AnyReport", bound=Report)

MOST_GROUPS = 10_000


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

    def figures(self, analysis: Analysis) -> Figures:
        """Apply them."""
        return Figures(
            analysis, self.confidence, self.bins, self.strategy, read_generator(self.seed)
        )


def report_of(analysis: Analysis, settings: Settings, *, top_label: bool = False) -> Report:
    """Work out every figure of a binary problem."""
    source, tally, kind = analysis.source, analysis.tally, analysis.weight_kind
    figures, level = settings.figures(analysis), settings.confidence
    metrics = {name: figures.estimate(name) for name in ESTIMATES}
    evidence, (certain, wrong) = Evidence.of(figures, top_label=top_label), analysis.line.certain
    status, verdict = verdict_of(evidence, level)
    grid, edges, weighted = source.grid(), figures.edges, source.row_weight is not None
    curve = curve_of(
        edges,
        figures.sums,
        level,
        None if kind == "counts" else analysis.weight_ratios,
        analysis.widening(edges, level),
    )
    linear = logit = Diagram(curve, grid, weighted, top_label)
    if settings.diagram_chooses_bins:
        logit = diagram_of(source, grid, "logit", None, level, kind, analysis.widening)
    lower = np.searchsorted(tally.scores, analysis.best_f[1]) - 1 if tally.total_events else -1
    return Report(
        verdict=verdict,
        status=status,
        rows=source.rows,
        events=source.events,
        weighted=weighted,
        weight_kind=kind,
        clusters=None if analysis.design.clusters is None else analysis.design.clusters.count,
        confidence=level,
        approximate=not isinstance(source, InMemory),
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
        _decisions=decision_curve_of(tally, None, source.floors),
        _scale=natural_scale(grid),
        _diagrams={"linear": linear, "logit": replace(logit, top_label=top_label)},
        _below_threshold=float(tally.scores[lower]) if lower >= 0 else -1.0,
    )


def with_groups(report: AnyReport, groups: Mapping[Any, Report]) -> AnyReport:
    """Add the subgroups' reports, and what they come to."""
    if not groups:
        return report
    table = table_of({name: each._evidence for name, each in groups.items()}, report.confidence)
    verdict = f"{report.verdict} {sentence_of(table, 'group')}"
    return replace(report, groups=FrozenMap(groups), group_table=FrozenMap(table), verdict=verdict)
