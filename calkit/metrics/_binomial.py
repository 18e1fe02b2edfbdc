"""Intervals for an observed rate."""

import numpy as np

from calkit._sums import BinSums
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


def effective_rows(sums: BinSums, weight_kind: WeightKind) -> Floats:
    """Return the number of unweighted rows that would fix each bin's rate as closely.

    This is r (1 - r) over the linearised variance of the rate r (Korn and Graubard 1998). Unlike
    Kish's formula, it knows that down-sampling the non-events loses little.
    """
    counts = sums.counts
    if weight_kind == "counts":
        return counts
    with np.errstate(divide="ignore", invalid="ignore"):
        event, nonevent = sums.event_squares / sums.events, sums.nonevent_squares / sums.nonevents
        # A class that is absent from a bin gets the heavier, so safer, of two guesses.
        unseen_event = np.fmax(nonevent, typical_weight(sums.events, sums.event_squares))
        unseen_nonevent = np.fmax(event, typical_weight(sums.nonevents, sums.nonevent_squares))
        event = np.where(sums.events > 0, event, unseen_event)
        nonevent = np.where(sums.nonevents > 0, nonevent, unseen_nonevent)
        rows = counts / (sums.nonevents / counts * event + sums.events / counts * nonevent)
    # Weights so small that their squares vanish are worth one row.
    return np.where(np.isfinite(rows), rows, np.sign(counts))
