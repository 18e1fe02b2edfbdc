"""Populations whose true figures are known, and samples from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri

from calkit import metrics

SPREAD, LEVELS, SHIFTS = 1.5, 600, 3
ROWS_PER_CLUSTER, NONEVENTS_PER_EVENT = 4, 10
DESIGNS = ("plain", "weighted", "clustered", "both")
STATISTICS = (
    "intercept", "slope", "joint_intercept", "brier", "log_loss", "auroc", "auprc", "max_f", "oe"
)  # fmt: skip


@dataclass(frozen=True)
class Population:
    """True log-odds take 600 values, evenly spaced in the quantiles of a wide normal.

    The calibrated model predicts them. The other adds one of three shifts at random, and is then
    overconfident and too high. A kind of row is a level and a shift.
    """

    prevalence: float

    @cached_property
    def shares(self) -> np.ndarray:
        """How common each kind is. With these, the log-odds are normal far into the tail."""
        density = np.exp(-0.5 * (self._normal**2) * (1 - 1 / SPREAD**2))
        return density / density.sum()

    @cached_property
    def risk(self) -> np.ndarray:
        """Each kind's true risk."""

        def risk_at(centre: float) -> np.ndarray:
            return expit(centre + SPREAD * self._normal)

        return risk_at(brentq(lambda c: self.shares @ risk_at(c) - self.prevalence, -20, 20))

    @cached_property
    def models(self) -> dict[str, np.ndarray]:
        """Each kind's prediction."""
        base, noise = logit(self.prevalence), np.tile([-0.7, 0, 0.7], LEVELS)
        distorted = base + 0.3 + 1.2 * (logit(self.risk) + noise - base)
        return {"calibrated": self.risk, "miscalibrated": expit(distorted)}

    @cached_property
    def truth(self) -> dict[str, dict[str, float]]:
        """Each model's figures on infinitely many rows."""
        y = np.repeat([1, 0], len(self.risk))
        weights = np.append(self.shares * self.risk, self.shares * (1 - self.risk))
        return {
            model: {
                name: getattr(metrics, name)(y, np.tile(p, 2), sample_weight=weights)
                for name in STATISTICS
            }
            for model, p in self.models.items()
        }

    @cached_property
    def _normal(self) -> np.ndarray:
        return np.repeat(SPREAD * ndtri((np.arange(LEVELS) + 0.5) / LEVELS), SHIFTS)

    def draw(self, events: int, design: str, rng: np.random.Generator) -> "Draw":
        """Sample rows that are expected to hold this many events."""
        size = ROWS_PER_CLUSTER if design in ("clustered", "both") else 1
        units = rng.multinomial(round(events / self.prevalence / size), self.shares)
        kept = 1.0
        if design in ("weighted", "both"):
            kept = min(NONEVENTS_PER_EVENT * self.prevalence, 0.25)
        if size == 1:
            yes = rng.binomial(units, self.risk)
            counts = np.append(yes, rng.binomial(units - yes, kept))
            kind, y = np.tile(np.arange(len(units)), 2), np.repeat([1, 0], len(units))
            if kept == 1:  # Counts stand for up to a million rows, and give the same report.
                return Draw(units, kind, y, {"sample_weight": counts, "weight_kind": "counts"})
            kind, y, options = np.repeat(kind, counts), np.repeat(y, counts), {}
        else:
            kind, y, cluster, counts = self._clusters(units, kept, rng)
            options = {"cluster": cluster}
            if kept == 1:
                return Draw(
                    size * units,
                    kind,
                    y,
                    options | {"sample_weight": counts, "weight_kind": "counts"},
                )
            kind, y, options["cluster"] = (np.repeat(x, counts) for x in (kind, y, cluster))
        return Draw(size * units, kind, y, options | {"sample_weight": np.where(y, 1, 1 / kept)})

    def _clusters(
        self, units: np.ndarray, kept: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, ...]:
        """Give a cluster one kind. In 30% of them, all rows also share one outcome."""
        kind = np.repeat(np.arange(len(units)), units)
        risk = self.risk[kind]
        together = ROWS_PER_CLUSTER * (rng.random(len(kind)) < risk)
        yes = np.where(rng.random(len(kind)) < 0.3, together, rng.binomial(ROWS_PER_CLUSTER, risk))
        counts = np.append(yes, rng.binomial(ROWS_PER_CLUSTER - yes, kept))
        rows = np.flatnonzero(counts)
        cluster = rows % len(kind)
        return kind[cluster], (rows < len(kind)).astype(int), cluster, counts[rows]


@dataclass(frozen=True)
class Draw:
    """A sample, and how many rows of each kind there were before any down-sampling."""

    rows_of_kind: np.ndarray
    kind: np.ndarray
    y: np.ndarray
    options: dict
