import numpy as np
import pytest
from pytest import approx
from scipy.stats import binomtest

from calkit import metrics
from tests.data import calibrated


def one_bin(y, weights, **options):
    curve = metrics.reliability_curve(
        y, np.full(len(y), 0.5), bins=1, sample_weight=weights, **options
    )
    return curve.low[0], curve.high[0]


def test_empty_bins_are_kept():
    curve = metrics.reliability_curve([0, 1, 1], [0.05, 0.95, 0.95])
    assert curve.edges.tolist() == [k / 10 for k in range(11)]
    assert curve.counts.tolist() == [1, 0, 0, 0, 0, 0, 0, 0, 0, 2]
    for column in (curve.mean_prediction, curve.observed_rate, curve.low, curve.high):
        assert np.isnan(column).tolist() == [False] + [True] * 8 + [False]


def test_the_curve_is_frozen_but_the_users_edges_are_not():
    edges = np.array([0, 0.5, 1])
    curve = metrics.reliability_curve([0, 1], [0.2, 0.8], bins=edges)
    with pytest.raises(ValueError, match="read-only"):
        curve.counts[0] = 7
    assert edges.flags.writeable


@pytest.mark.parametrize(("events", "rows"), [(0, 20), (1, 20), (7, 20), (20, 20), (3, 100_000)])
@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_intervals_are_exact_binomial(events, rows, confidence):
    expected = approx(tuple(binomtest(events, rows).proportion_ci(confidence)), 1e-6)
    assert one_bin(np.arange(rows) < events, None, confidence=confidence) == expected
    counts = [events, rows - events]
    assert one_bin([1, 0], counts, confidence=confidence, weight_kind="counts") == expected


@pytest.mark.parametrize("scale", [1e-80, 0.01, 1000, 1e80])
def test_sampling_weights_can_be_rescaled(scale):
    y, p = calibrated(60)
    weights = np.random.default_rng(1).exponential(size=60)
    for base, scaled in ((weights, scale * weights), (None, np.full(60, scale))):
        expected = metrics.reliability_curve(y, p, sample_weight=base)
        curve = metrics.reliability_curve(y, p, sample_weight=scaled)
        assert curve.low == approx(expected.low, nan_ok=True)
        assert curve.high == approx(expected.high, nan_ok=True)


@pytest.mark.parametrize(("rate", "kept"), [(0.002, 0.02), (0.3, 0.01)])
def test_intervals_cover_when_non_events_are_down_sampled(rate, kept):
    rng = np.random.default_rng(0)
    covered, widths = [], []
    for events in rng.binomial(10_000, rate, 1000):
        y = np.arange(events + rng.binomial(10_000 - events, kept)) < events
        low, high = one_bin(y, np.where(y, 1, 1 / kept))
        covered.append(low <= rate <= high)
        widths.append(high / low)
    assert 0.93 <= np.mean(covered) <= 0.985
    assert np.median(widths) < 3  # Kish's effective size would make the first case over 100.


def test_a_bin_without_events_allows_for_heavy_unseen_ones():
    y, p = [0] * 100 + [1] * 5, [0.1] * 100 + [0.9] * 5
    curve = metrics.reliability_curve(y, p, bins=2, sample_weight=[1] * 100 + [10] * 5)
    assert curve.high[0] == approx(binomtest(0, 10).proportion_ci().high)
