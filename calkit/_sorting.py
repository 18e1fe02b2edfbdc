"""Sort a sample's rows on every core, and pool their ties.

Rows are dealt by score into buckets that fit a cache. Each bucket then takes NumPy's vectorised
sort, on keys that carry the label.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from calkit._inputs.sample import Sample
from calkit._kernels import keys as kernels
from calkit._kernels.threads import Result, chunks, map_in_order
from calkit._types import Array, Floats

_BUCKET_ROWS = 1 << 17
_MOST_BUCKETS = 64
_PROBES_PER_BUCKET = 64
_CELL_BITS = 18  # The sign, the exponent and six more: 64 cells an octave.
_LEAST_NORMAL_BITS, _INFINITY_BITS = 1 << 52, 0x7FF << 52


def sorted_table(sample: Sample) -> Floats:
    """Return the rows named in `_kernels.keys`, with a column for each distinct score."""
    buckets = _deal(sample)
    table = buckets[0].empty_table(len(sample))

    def fill(bucket: _Bucket) -> slice:
        return slice(bucket.start, bucket.start + bucket.pool(table, bucket.start))

    return _close_gaps(table, map_in_order(fill, buckets, threaded=len(sample) > _BUCKET_ROWS))


def map_sorted_parts(sample: Sample, function: Callable[[Floats], Result]) -> list[Result]:
    """Return `function` of consecutive parts of the table, without ever holding all of it."""

    def apply(bucket: _Bucket) -> Result:
        table = bucket.empty_table(len(bucket.keys))
        return function(table[:, : bucket.pool(table, 0)])

    return map_in_order(apply, _deal(sample), threaded=len(sample) > _BUCKET_ROWS)


@dataclass(frozen=True)
class _Bucket:
    """The rows of one range of scores."""

    keys: Array
    weights: Floats | None
    negative: bool
    start: int  # How many rows lie in earlier buckets.

    def empty_table(self, columns: int) -> Floats:
        return np.empty((3 if self.weights is None else 5, columns))

    def pool(self, table: Floats, start: int) -> int:
        """Sort the rows, and write their columns from `start`; return how many there are."""
        keys, weights = self.keys, self.weights
        # Floats sort faster than integers, and in the same order while they are normal ones.
        normal = keys.min() >= _LEAST_NORMAL_BITS and keys.max() < _INFINITY_BITS
        sortable = keys.view(np.float64) if normal else keys
        if weights is None:
            sortable.sort()
        else:
            order = sortable.argsort()
            keys, weights = keys[order], weights[order]
        return kernels.pool_ties(keys, weights, self.negative, table, start)


def _deal(sample: Sample) -> list[_Bucket]:
    """Return the buckets that have rows, in ascending order."""
    shift, bucket_of_cell = _plan(sample)
    parts, probabilities = chunks(len(sample)), sample.scores.probabilities
    buckets = np.empty(len(sample), dtype=np.uint8)

    def count(rows: slice) -> Array | None:
        found = np.zeros(int(bucket_of_cell[-1]) + 1, dtype=np.int64)
        labels, scores = sample.labels.codes(rows), sample.scores.chunk(rows)
        valid = kernels.find_buckets(
            labels, scores, probabilities, shift, bucket_of_cell, buckets[rows], found
        )
        return found if valid else None

    found = map_in_order(count, parts)
    if any(part is None for part in found):
        sample.refuse()
    counts = np.array(found)
    bounds = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    starts = bounds[:-1] + counts.cumsum(axis=0) - counts
    keys = np.empty(len(sample), dtype=np.uint64)
    weighted = sample.weights is not None
    weights = np.empty(len(sample) * weighted)

    def move(part: int) -> None:
        rows = parts[part]
        kernels.deal(*sample.chunk(rows), buckets[rows], starts[part].copy(), keys, weights)

    map_in_order(move, range(len(parts)))
    first_positive = int(bucket_of_cell[len(bucket_of_cell) // 2])
    return [
        _Bucket(keys[a:b], weights[a:b] if weighted else None, index < first_positive, a)
        for index, (a, b) in enumerate(pairwise(bounds.tolist()))
        if a < b
    ]


def _plan(sample: Sample) -> tuple[int, Array]:
    """Return the shift that takes a score to its cell, and each cell's bucket."""
    buckets = min(len(sample) // _BUCKET_ROWS + 1, _MOST_BUCKETS)
    if buckets == 1:
        return 63, np.arange(2, dtype=np.uint8)
    shift, stride = 64 - _CELL_BITS, len(sample) // (buckets * _PROBES_PER_BUCKET)
    probes = sample.scores.chunk(slice(None, None, stride))
    cells = np.empty(len(probes), dtype=np.int64)
    kernels.find_cells(probes, shift, cells)
    quantiles = np.sort(cells)[_PROBES_PER_BUCKET * np.arange(1, buckets)]
    bounds = np.unique([0, *quantiles, 1 << (_CELL_BITS - 1), 1 << _CELL_BITS])
    return shift, np.repeat(np.arange(len(bounds) - 1, dtype=np.uint8), np.diff(bounds))


def _close_gaps(table: Floats, filled: list[slice]) -> Floats:
    """Join the filled stretches, which ties leave short of their buckets."""
    size = sum(part.stop - part.start for part in filled)
    if size == table.shape[1]:
        return table
    # A much smaller table moves out, so that the large block is freed.
    joined = np.empty((len(table), size)) if 2 * size < table.shape[1] else table[:, :size]

    def join_row(row: int) -> None:
        end = 0
        for part in filled:
            start, end = end, end + part.stop - part.start
            joined[row, start:end] = table[row, part]

    map_in_order(join_row, range(len(table)), threaded=size > _BUCKET_ROWS)
    return joined
