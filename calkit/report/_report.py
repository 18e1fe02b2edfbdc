"""The result of `evaluate`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from calkit._inputs.options import check_choice
from calkit._types import WeightKind
from calkit.inference._estimate import Estimate
from calkit.metrics import ReliabilityCurve
from calkit.metrics._diagram import Diagram, Scale
from calkit.report._summary import summarise
from calkit.report._views import as_html, as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from calkit.plot import ReliabilityDisplay

FORMAT_VERSION = 1
_CURVE_COLUMNS = ("edges", "counts", "events", "mean_prediction", "observed_rate", "low", "high")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Report:
    """One model's figures. `calkit.evaluate` makes it; it keeps none of the rows.

    Attributes
    ----------
    rows, events : int
        How many rows were given, and how many were events. Weights change neither.
    weighted : bool
        Whether there were weights. Every figure below uses them.
    weight_kind : {"sampling", "counts"}
        How the intervals read them.
    observed_rate, mean_prediction : float
        The share of events, and the share that the model expected.
    metrics : mapping of str to Estimate
        Each figure, under the name of its function in `calkit.metrics`.
    curve : ReliabilityCurve
        The bins behind ECE, ACE and MCE.
    strategy : {"uniform", "quantile", "logit", "explicit"}
        How those bins were placed.
    """

    rows: int
    events: int
    weighted: bool
    weight_kind: WeightKind
    observed_rate: float
    mean_prediction: float
    metrics: Mapping[str, Estimate]
    curve: ReliabilityCurve
    strategy: str
    _scale: Scale
    _diagrams: Mapping[Scale, Diagram]
    _below_threshold: float  # The highest score under `max_f_threshold`.

    def plot(
        self,
        *,
        ax: "Axes | None" = None,
        label: str | None = None,
        scale: Literal["auto", "linear", "logit"] = "auto",
        density: Literal["panel", "overlay"] | None = "panel",
    ) -> "ReliabilityDisplay":
        """Draw the reliability diagram. The arguments act as in `plot.reliability_diagram`."""
        from calkit.plot._reliability_display import draw, scale_on  # Loads matplotlib.
        from calkit.plot._style import check_axes

        check_choice(scale, "scale", ("auto", "linear", "logit"))
        check_axes(ax)
        chosen = (scale_on(ax) or self._scale) if scale == "auto" else scale
        name = None if label is None else str(label)
        return draw({name: self._diagrams[chosen]}, chosen, ax, density)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as strict JSON data, with None for what is undefined or infinite."""
        return {
            "format_version": FORMAT_VERSION,
            "rows": self.rows,
            "events": self.events,
            "weighted": self.weighted,
            "weight_kind": self.weight_kind,
            "observed_rate": self.observed_rate,
            "mean_prediction": self.mean_prediction,
            "metrics": {
                name: {
                    "value": _finite(estimate.value),
                    "low": _finite(estimate.low),
                    "high": _finite(estimate.high),
                    "reason": estimate.reason,
                }
                for name, estimate in self.metrics.items()
            },
            "curve": {
                "strategy": self.strategy,
                "confidence": self.curve.confidence,
                **{
                    column: [_finite(value) for value in getattr(self.curve, column).tolist()]
                    for column in _CURVE_COLUMNS
                },
            },
        }

    def __repr__(self) -> str:
        return as_text(summarise(self))

    def _repr_html_(self) -> str:
        return as_html(summarise(self))


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None
