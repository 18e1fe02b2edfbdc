"""Intervals for an observed rate."""

import numpy as np

from calkit._sums import BinSums
from calkit._tally import Tally
from calkit._types import Floats, WeightKind


def clopper_pearson(events: Floats, nonevents: Floats, confidence: float) -> tuple[Floats, Floats]:
    """Return the exact binomial limits. The counts need not be whole."""
    from scipy.special import betainccinv, betaincinv  # Slow to import, and ece never needs it.

    tail = (1 - confidence) / 2
    low = np.where(events > 0, betaincinv(events, nonevents + 1, tail), 0.0)
    high = np.where(nonevents > 0, betainccinv(events + 1, nonevents, tail), 1.0)
    return low, high


def typical_weight(weights: Floats, squares: Floats) -> float:
    """Return the weight of the row that a random unit of weight belongs to; 0 if there is none."""
    total = weights.sum()
    return float(squares.sum() / total) if total else 0.0


def weight_ratios(sums: BinSums | Tally) -> Floats:
    """Return an event's typical weight over a non-event's, in each bin.

    A bin that lacks a class takes the ratio of the others: 1 if sampling ignored the outcome.
    """
    event, nonevent = _typical_weights(sums)
    both = (event > 0) & (nonevent > 0)
    if not both.any():
        overall = _overall_weights(sums)
        return np.full(len(both), overall[0] / overall[1] if all(overall) else 1.0)
    ratios = np.divide(event, nonevent, out=np.empty(len(both)), where=both)
    ratios[~both] = np.average(ratios[both], weights=sums.events[both] / event[both])
    return ratios


def effective_rows(sums: BinSums | Tally, weight_kind: WeightKind) -> Floats:
    """Return the number of unweighted rows that would fix each bin's rate as closely.

    This is r (1 - r) over the linearised variance of the rate r (Korn and Graubard 1998). Unlike
    Kish's formula, it knows that down-sampling the non-events loses little.
    """
    counts = sums.counts
    if weight_kind == "counts":
        return counts
    (event, nonevent), overall = _typical_weights(sums), _overall_weights(sums)
    with np.errstate(all="ignore"):
        ratios = weight_ratios(sums)
        # A class that is absent from a bin gets the heavier, so safer, of two guesses.
        event, nonevent = (
            np.where(sums.events > 0, event, np.fmax(nonevent * ratios, overall[0])),
            np.where(sums.nonevents > 0, nonevent, np.fmax(event / ratios, overall[1])),
        )
        rows = counts / (sums.nonevents / counts * event + sums.events / counts * nonevent)
    # Weights so small that their squares vanish are worth one row.
    return np.where(np.isfinite(rows), rows, np.sign(counts))


def _typical_weights(sums: BinSums | Tally) -> tuple[Floats, Floats]:
    with np.errstate(invalid="ignore"):
        return sums.event_squares / sums.events, sums.nonevent_squares / sums.nonevents


def _overall_weights(sums: BinSums | Tally) -> tuple[float, float]:
    return (
        typical_weight(sums.events, sums.event_squares),
        typical_weight(sums.nonevents, sums.nonevent_squares),
    )
