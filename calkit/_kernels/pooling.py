"""Merge the sorted scores of the two classes into rows of the table."""

import numpy as np

from calkit._kernels.jit import kernel
from calkit._types import Array, Floats

# The rows of the table. An unweighted one stops before the squares.
SCORES, EVENTS, NONEVENTS, EVENT_SQUARES, NONEVENT_SQUARES = range(5)


@kernel
def pool_ties(
    scores: Array, weights: Floats | None, first_event: int, table: Floats, start: int
) -> int:
    """Write one column of `table` per distinct score, from `start`; return how many.

    `scores` holds the non-events in ascending order, then from `first_event` the events.
    """
    # Unsigned indexes spare numba's test for negative ones.
    one, middle, end = np.uint64(1), np.uint64(first_event), np.uint64(len(scores))
    nonevent, event, column = np.uint64(0), middle, np.uint64(start)
    while nonevent < middle or event < end:
        score = min(
            scores[nonevent] if nonevent < middle else np.inf,
            scores[event] if event < end else np.inf,
        )
        events = nonevents = event_squares = nonevent_squares = 0.0
        while nonevent < middle and scores[nonevent] == score:
            weight = 1.0 if weights is None else weights[nonevent]
            nonevents += weight
            nonevent_squares += weight * weight
            nonevent += one
        while event < end and scores[event] == score:
            weight = 1.0 if weights is None else weights[event]
            events += weight
            event_squares += weight * weight
            event += one
        if weights is not None:
            if events + nonevents == 0:
                continue
            table[EVENT_SQUARES, column] = event_squares
            table[NONEVENT_SQUARES, column] = nonevent_squares
        table[SCORES, column] = score + 0.0  # Turns -0.0 into 0.0.
        table[EVENTS, column] = events
        table[NONEVENTS, column] = nonevents
        column += one
    return int(np.int64(column)) - start
