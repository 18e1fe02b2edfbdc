"""Sums of a loss over rows. Each kernel returns (valid, weighted loss, weight)."""

import math

import numpy as np

from calkit._kernels.jit import summing_kernel
from calkit._types import Array, Floats


@summing_kernel
def squared_error(
    labels: Array, scores: Array, weights: Floats | None
) -> tuple[bool, float, float]:
    """Sum (p - y)^2."""
    label_bits, in_range, loss, total = 0, True, 0.0, 0.0
    for row in range(len(scores)):
        label, score = labels[row], scores[row]
        weight = 1.0 if weights is None else weights[row]
        label_bits |= label
        in_range &= (score >= 0) & (score <= 1)
        error = score - (1.0 if label else 0.0)
        loss += weight * (error * error)
        total += weight
    return in_range and label_bits >> 1 == 0, loss, total


@summing_kernel
def cross_entropy(
    labels: Array, scores: Array, weights: Floats | None
) -> tuple[bool, float, float]:
    """Sum -log p over events and -log(1 - p) over non-events."""
    label_bits, in_range, loss, total = 0, True, 0.0, 0.0
    for row in range(len(scores)):
        label, score = labels[row], scores[row]
        weight = 1.0 if weights is None else weights[row]
        label_bits |= label
        in_range &= (score >= 0) & (score <= 1)
        if weight > 0:
            wide = np.float64(score)
            loss -= weight * (math.log(wide) if label else math.log1p(-wide))
            total += weight
    return in_range and label_bits >> 1 == 0, loss, total
