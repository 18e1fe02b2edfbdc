"""Pack rows into sortable keys, deal them into buckets, and unpack them into the table.

Floats of one sign sort like their bits, inverted for negative ones. A key is those bits with the
sign shifted out and the label shifted in, so no bucket may hold both signs.
"""

import numpy as np

from calkit._kernels.jit import kernel
from calkit._types import Array, Floats, Indexes

# The rows of the table. An unweighted one stops before the squares.
SCORES, EVENTS, NONEVENTS, EVENT_SQUARES, NONEVENT_SQUARES = range(5)

_SIGN = np.uint64(1 << 63)
_ONE = np.uint64(1)
_LARGEST = float(np.finfo(np.float64).max)


@kernel
def _rank(score: float) -> np.uint64:
    """Map a float to an integer of the same order. Adding 0.0 turns -0.0 into 0.0."""
    bits = np.float64(score + 0.0).view(np.uint64)
    return ~bits if bits >= _SIGN else bits | _SIGN


@kernel
def find_cells(scores: Array, shift: int, cells: Indexes) -> None:
    """Write the leading bits of each score's rank."""
    for row in range(len(scores)):
        cells[row] = _rank(scores[row]) >> np.uint64(shift)


@kernel
def find_buckets(
    labels: Array,
    scores: Array,
    probabilities: bool,
    shift: int,
    bucket_of_cell: Array,
    buckets: Array,
    counts: Indexes,
) -> bool:
    """Record every row's bucket, and count the rows of each."""
    low, high = (0.0, 1.0) if probabilities else (-_LARGEST, _LARGEST)
    label_bits, in_range = 0, True
    for row in range(len(scores)):
        label_bits |= labels[row]
        in_range &= (scores[row] >= low) & (scores[row] <= high)
        buckets[row] = bucket_of_cell[_rank(scores[row]) >> np.uint64(shift)]
    fours = len(scores) // 4
    for four in range(fours):  # Four loads ahead of their stores, as in `binning`.
        row = 4 * four
        a, b, c, d = buckets[row], buckets[row + 1], buckets[row + 2], buckets[row + 3]
        counts[a] += 1
        counts[b] += 1
        counts[c] += 1
        counts[d] += 1
    for row in range(4 * fours, len(scores)):
        counts[buckets[row]] += 1
    return in_range and label_bits >> 1 == 0


@kernel
def deal(
    labels: Array,
    scores: Array,
    weights: Floats | None,
    buckets: Array,
    cursors: Indexes,
    keys: Array,
    dealt_weights: Floats,
) -> None:
    """Write each row's key and weight at its bucket's cursor, and advance that cursor."""
    for row in range(len(scores)):
        bucket, key = buckets[row], _rank(scores[row]) << _ONE | np.uint64(labels[row])
        weight = 1.0 if weights is None else weights[row]
        position = np.uint64(cursors[bucket])
        cursors[bucket] = position + _ONE
        keys[position] = key
        if weights is not None:
            dealt_weights[position] = weight


@kernel
def pool_ties(
    keys: Array, weights: Floats | None, negative: bool, table: Floats, start: int
) -> int:
    """Write a column of `table` for each distinct score, from `start`; return how many."""
    # Unsigned indexes spare numba's test for negative ones.
    row, end, column = np.uint64(0), np.uint64(len(keys)), np.uint64(start)
    flip = ~np.uint64(0) if negative else np.uint64(0)
    while row < end:
        bits = keys[row] >> _ONE
        events = nonevents = event_squares = nonevent_squares = 0.0
        while True:
            weight = 1.0 if weights is None else weights[row]
            event = weight * np.int64(keys[row] & _ONE)
            events += event
            nonevents += weight - event
            event_squares += weight * event
            nonevent_squares += weight * (weight - event)
            row += _ONE
            if row == end or keys[row] >> _ONE != bits:
                break
        if weights is not None:
            if events + nonevents == 0:
                continue
            table[EVENT_SQUARES, column] = event_squares
            table[NONEVENT_SQUARES, column] = nonevent_squares
        table[SCORES, column] = np.uint64(bits ^ flip).view(np.float64)
        table[EVENTS, column] = events
        table[NONEVENTS, column] = nonevents
        column += _ONE
    return int(np.int64(column)) - start
