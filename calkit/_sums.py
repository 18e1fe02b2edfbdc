"""Sums that take one pass over the rows, and so need no table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from calkit._inputs.edges import floors_of
from calkit._inputs.sample import Sample
from calkit._kernels import binning
from calkit._kernels.threads import CHUNK_ROWS, chunks, map_in_order
from calkit._types import Array, Floats

LossKernel = Callable[[Array, Array, Floats | None], tuple[bool, float, float]]

_MOST_BINS_TO_COPY = 128


@dataclass(frozen=True)
class BinSums:
    """Sums over the rows of each bin. Those of two samples can be added."""

    events: Floats
    nonevents: Floats
    expected: Floats  # The weighted sum of the predictions.
    event_squares: Floats  # The sums of squared weights.
    nonevent_squares: Floats

    @property
    def counts(self) -> Floats:
        """The weight of each bin."""
        return self.events + self.nonevents


def mean_loss(sample: Sample, loss: LossKernel) -> float:
    """Return the weighted mean of a loss."""

    def sum_chunk(rows: slice) -> tuple[bool, Floats]:
        valid, *sums = loss(*sample.chunk(rows))
        return valid, np.array(sums)

    total, weight = _add_chunks(sample, sum_chunk)
    return float(total / weight)


def bin_sums(sample: Sample, edges: Floats) -> BinSums:
    """Sum the rows between `edges`, which must cover them."""
    bins = len(edges) - 1
    floors = floors_of(edges, sample.scores)
    uniform = np.array_equal(edges, np.arange(bins + 1) / bins)
    if uniform and sample.scores.precision in {"float32", "float64"}:
        return _sum_slots(sample, bins, binning.uniform_sums, np.append(floors, np.inf))
    return _sum_slots(sample, bins, binning.searched_sums, binning.search_tree(floors[1:]))


def grid_sums(sample: Sample) -> BinSums:
    """Sum the rows in the cells of a fine fixed grid, as fine near 0 and 1 as near 1/2."""
    return _sum_slots(sample, binning.GRID_CELLS, binning.grid_sums)


def triangle_sums(sample: Sample, edges: Floats) -> tuple[Floats, Floats]:
    """Return each bin's events and non-events, weighted by their nearness to its middle."""
    tree = binning.search_tree(edges[1:-1])

    def sum_chunk(rows: slice) -> tuple[bool, Floats]:
        sums = np.zeros(2 * (len(edges) - 1))
        return binning.triangle_sums(*sample.chunk(rows), tree, edges, _slot_buffer(), sums), sums

    total = _add_chunks(sample, sum_chunk)
    return total[1::2], total[::2]


def _slot_buffer() -> Array:
    """Make the scratch space that a binning kernel needs."""
    return np.empty(binning.BLOCK_ROWS, dtype=np.uint32)


def _sum_slots(sample: Sample, bins: int, kernel: Callable[..., bool], *cuts: Floats) -> BinSums:
    copies = 4 if bins <= _MOST_BINS_TO_COPY else 1

    def sum_chunk(rows: slice) -> tuple[bool, Floats]:
        sums = np.zeros((copies, bins * 2 * binning.COLUMNS))
        return kernel(*sample.chunk(rows), *cuts, _slot_buffer(), sums), sums

    # With many bins, longer chunks keep the clearing and adding of sums a small part of the work.
    total = _add_chunks(sample, sum_chunk, max(CHUNK_ROWS, 32 * bins)).sum(axis=0)
    nonevent, event = total.reshape(bins, 2, binning.COLUMNS).transpose(1, 2, 0)
    squares = binning.WEIGHT if sample.weights is None else binning.SQUARED_WEIGHT
    return BinSums(
        events=event[binning.WEIGHT],
        nonevents=nonevent[binning.WEIGHT],
        expected=event[binning.WEIGHTED_SCORE] + nonevent[binning.WEIGHTED_SCORE],
        event_squares=event[squares],
        nonevent_squares=nonevent[squares],
    )


def _add_chunks(
    sample: Sample, sum_chunk: Callable[[slice], tuple[bool, Floats]], size: int = CHUNK_ROWS
) -> Floats:
    total = None
    for valid, sums in map_in_order(sum_chunk, chunks(len(sample), size)):
        if not valid:
            sample.refuse()
        total = sums if total is None else np.add(total, sums, out=total)
    assert total is not None  # A sample has at least one row.
    return total
