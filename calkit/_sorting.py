"""Sort a sample's rows on every core, and pool their ties.

Rows are dealt by score into buckets that fit a cache, and within a bucket by class. Each class
can then take NumPy's vectorised sort as it is, with no labels to carry along.
"""

import numpy as np

from calkit._inputs.sample import Sample
from calkit._kernels import binning, pooling
from calkit._kernels.threads import chunks, map_in_order
from calkit._sums import slot_buffer
from calkit._types import Array, Floats, Indexes

_BUCKET_ROWS = 1 << 17
_MOST_BUCKETS = 64  # A slot must fit in a byte.
_PROBES_PER_BUCKET = 64


def sorted_table(sample: Sample) -> Floats:
    """Return the rows named in `pooling`, with a column for each distinct score."""
    scores, weights, bounds = _deal(sample)
    table = np.empty((3 if weights is None else 5, len(sample)))

    def pool_bucket(bucket: int) -> slice:
        start, middle, stop = map(int, bounds[2 * bucket : 2 * bucket + 3])
        for part in (slice(start, middle), slice(middle, stop)):
            if weights is None:
                scores[part].sort()
            else:
                order = scores[part].argsort()
                scores[part], weights[part] = scores[part][order], weights[part][order]
        bucket_weights = None if weights is None else weights[start:stop]
        size = pooling.pool_ties(scores[start:stop], bucket_weights, middle - start, table, start)
        return slice(start, start + size)

    return _close_gaps(table, map_in_order(pool_bucket, range(len(bounds) // 2)))


def _deal(sample: Sample) -> tuple[Array, Floats | None, Indexes]:
    """Return the scores and weights in order of slot, and where each slot starts and ends."""
    cuts = _bucket_cuts(sample)
    tree, parts = binning.search_tree(cuts), chunks(len(sample))
    slots = np.empty(len(sample), dtype=np.uint8)
    counts = np.zeros((len(parts), 2 * (len(cuts) + 1)), dtype=np.int64)

    def count(part: int) -> bool:
        rows = parts[part]
        labels, scores = sample.labels.codes(rows), sample.scores.chunk(rows)
        found = np.zeros_like(counts[part])  # Not in place: threads would share a cache line.
        valid = binning.count_slots(
            labels, scores, tree, sample.scores.probabilities, slot_buffer(), slots[rows], found
        )
        counts[part] = found
        return valid

    if not all(map_in_order(count, range(len(parts)))):
        sample.refuse()
    bounds = np.concatenate([[0], counts.sum(axis=0).cumsum()])
    starts = bounds[:-1] + counts.cumsum(axis=0) - counts
    scores = np.empty(len(sample), dtype=sample.scores.dtype)
    weights = None if sample.weights is None else np.empty(len(sample))

    def move(part: int) -> None:
        rows = parts[part]
        binning.scatter(sample.scores.chunk(rows), slots[rows], starts[part].copy(), scores)
        if weights is not None and (source := sample.weight_chunk(rows)) is not None:
            binning.scatter(source, slots[rows], starts[part].copy(), weights)

    map_in_order(move, range(len(parts)))
    return scores, weights, bounds


def _bucket_cuts(sample: Sample) -> Floats:
    buckets = 1
    while buckets < _MOST_BUCKETS and len(sample) > buckets * _BUCKET_ROWS:
        buckets *= 4
    if buckets == 1:
        return np.empty(0)
    stride = len(sample) // (buckets * _PROBES_PER_BUCKET)
    probes = np.sort(sample.scores.chunk(slice(None, None, stride))).astype(np.float64)
    return probes[_PROBES_PER_BUCKET * np.arange(1, buckets)]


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
