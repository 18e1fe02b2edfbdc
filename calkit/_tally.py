"""The table that every binary diagnostic is a function of."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from calkit._inputs.sample import Sample
from calkit._kernels.threads import Result
from calkit._sorting import map_sorted_parts, sorted_table
from calkit._sums import BinSums
from calkit._types import Floats, Indexes

_TIE_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Tally:
    """Distinct scores in ascending order, each with the weight of its events and non-events.

    Every score has some weight. The squares are sums of squared weights, which intervals need;
    without weights they are the same arrays as the counts.
    """

    scores: Floats
    events: Floats
    nonevents: Floats
    event_squares: Floats
    nonevent_squares: Floats

    @classmethod
    def exact(cls, sample: Sample) -> Self:
        """Sort the rows and pool their ties."""
        return cls._from_rows(sorted_table(sample))

    @classmethod
    def map_exact_parts(cls, sample: Sample, function: Callable[[Self], Result]) -> list[Result]:
        """Return `function` of consecutive parts of the exact table, each while it is in cache."""
        return map_sorted_parts(sample, lambda table: function(cls._from_rows(table)))

    @classmethod
    def _from_rows(cls, table: Floats) -> Self:
        scores, events, nonevents, *squares = table
        return cls(scores, events, nonevents, *(squares or (events, nonevents)))

    @classmethod
    def from_grid(cls, sums: BinSums) -> Self:
        """Treat the rows of each grid cell as tied at their mean."""
        counts = sums.counts
        used = np.flatnonzero(counts)
        tails = np.minimum(sums.expected[used] / counts[used], 0.5)
        means = _without_rounding(np.where(used > len(counts) // 2, 1 - tails, tails), tails)
        return cls(
            np.maximum.accumulate(means),  # Rounding could swap two means that nearly touch.
            sums.events[used],
            sums.nonevents[used],
            sums.event_squares[used],
            sums.nonevent_squares[used],
        )

    def pooled(self, starts: Indexes) -> Self:
        """Treat each run of scores, from one of `starts` to the next, as tied at its mean."""
        if len(starts) == len(self.scores):
            return self
        squares = (
            [] if self.event_squares is self.events else [self.event_squares, self.nonevent_squares]
        )
        expected, *sums = (
            np.add.reduceat(column, starts)
            for column in (self.expected, self.events, self.nonevents, *squares)
        )
        lasts = np.append(starts[1:], len(self.scores)) - 1
        means = np.clip(expected / (sums[0] + sums[1]), self.scores[starts], self.scores[lasts])
        return self._from_rows(np.array([means, *sums]))

    def part(self, rows: slice) -> Self:
        """Return a run of the table, without copying it."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def as_counts(self) -> Self:
        """Read each weight as that many rows of weight 1."""
        return replace(self, event_squares=self.events, nonevent_squares=self.nonevents)

    @property
    def expected(self) -> Floats:
        """The events that each score predicts."""
        counts = self.counts
        return np.multiply(counts, self.scores, out=counts)

    @property
    def counts(self) -> Floats:
        """The weight at each score."""
        return self.events + self.nonevents

    @cached_property
    def total_events(self) -> float:
        """The weight of all events."""
        return float(self.events.sum())

    @cached_property
    def total_nonevents(self) -> float:
        """The weight of all non-events."""
        return float(self.nonevents.sum())

    @property
    def total(self) -> float:
        """The weight of all rows."""
        return self.total_events + self.total_nonevents

    @property
    def prevalence(self) -> float:
        """The share of the weight that is events."""
        return self.total_events / self.total


def _without_rounding(means: Floats, tails: Floats) -> Floats:
    """Make the mean of many rows at 0.1 be 0.1, or it could fall on either side of that cut."""
    scale = 10.0 ** np.minimum(5 - np.floor(np.log10(np.maximum(means, 1e-30))), 22)
    for tied in (means.astype(np.float32).astype(np.float64), np.round(means * scale) / scale):
        means = np.where(np.abs(tied - means) <= _TIE_TOLERANCE * tails, tied, means)
    return means
