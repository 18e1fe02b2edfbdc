"""The calibrators under test, and data for them."""

import numpy as np
import pytest
from scipy.special import expit

from calkit import calibrators as c

POST_HOC = [
    c.Platt,
    c.Temperature,
    c.Beta,
    c.PriorShift,
    c.Isotonic,
    c.HistogramBinning,
    c.BBQ,
    c.VennAbers,
    c.AutoCalibrator,
]
every_method = pytest.mark.parametrize("method", POST_HOC)
# Generated samples can be tiny, or run against their labels.
any_sample = pytest.mark.filterwarnings(
    "ignore::calkit.ReversedScoresWarning", "ignore:There are too few rows"
)


def for_scores(method, **settings):
    calibrator = method(**settings)
    return calibrator.set_params(input="score") if hasattr(calibrator, "input") else calibrator


def distorted(rows=2000, centre=-1.0, seed=0):
    """Return an overconfident model's probabilities, and outcomes."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(centre, 1.3, rows)
    return expit(1.6 * truth + 0.8), (rng.random(rows) < expit(truth)).astype(int)


def at_rates(rates, rows=1000):
    """Return `rows` rows at each score of {score: rate}, with exactly that share of events."""
    y = [np.arange(rows) < round(rate * rows) for rate in rates.values()]
    return np.repeat(list(rates), rows), np.concatenate(y).astype(int)
