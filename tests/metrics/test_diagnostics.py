"""The bin-free diagnostics, against peers and direct evaluations of their definitions."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression
from statsmodels.nonparametric.smoothers_lowess import lowess

from calkit import InputError, UndefinedMetricWarning, metrics
from tests import naive
from tests.calibrators.methods import at_rates, distorted
from tests.data import calibrated, rare_events, samples

hundredths = st.integers(1, 99).map(lambda k: k / 100)
whole = st.integers(0, 4).map(float)


@pytest.mark.parametrize("centre", [0, -5])
def test_the_fits_equal_a_general_glm(centre):
    p, y = distorted(5000, centre)
    w, z, family = 1 + np.arange(5000) % 3, logit(p), sm.families.Binomial()
    joint = sm.GLM(y, sm.add_constant(z), family, freq_weights=w).fit(tol=1e-13).params
    shift = sm.GLM(y, np.ones(5000), family, offset=z, freq_weights=w).fit(tol=1e-13).params
    ours = [
        f(y, p, sample_weight=w)
        for f in (metrics.joint_intercept, metrics.slope, metrics.intercept)
    ]
    assert ours == approx([*joint, *shift], 1e-8)
    assert metrics.oe(y, p, sample_weight=w) == approx(w @ y / (w @ p))


def test_the_two_intercepts_have_two_names():
    p, y = at_rates({0.1: 0.3, 0.5: 0.5}, rows=10)
    assert (metrics.intercept(y, p), metrics.joint_intercept(y, p)) == approx((0.562, 0), abs=5e-4)


def test_rows_at_0_or_1_are_left_out_and_counted():
    y, p = calibrated(200)
    with pytest.warns(UserWarning, match="leaves out 3 rows .* 1 were wrong"):
        assert metrics.slope([*y, 0, 1, 1], [*p, 0, 0, 1]) == approx(metrics.slope(y, p))


@pytest.mark.parametrize(
    ("y", "p", "reason"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.2, 0.9], "separate the classes"),
        ([0, 1], [0.3, 0.3], "do not vary"),
        ([0, 0], [0.3, 0.4], "no events"),
        ([0, 1], [1.0, 0.0], "exactly 0 or 1"),
    ],
)
def test_a_slope_that_does_not_exist(y, p, reason):
    with pytest.warns(UndefinedMetricWarning, match=reason):
        assert np.isnan(metrics.slope(y, p))


@pytest.mark.parametrize(("rows", "centre", "tolerance"), [(300, 0, 1e-6), (20_000, -4, 2e-2)])
def test_the_ici_family_equals_statsmodels_lowess(rows, centre, tolerance):
    p, y = distorted(rows, centre)
    gaps = np.abs(p - lowess(y, p, 2 / 3, 0, 0.01 * np.ptp(p), return_sorted=False))
    ours = [f(y, p) for f in (metrics.ici, metrics.e50, metrics.e90, metrics.emax)]
    assert ours == approx([gaps.mean(), *np.quantile(gaps, [0.5, 0.9, 1])], tolerance)


@given(samples(hundredths))
def test_the_decomposition_equals_scikit_learns_isotonic_fit(sample):
    y, p, w = sample
    y, p, w = np.transpose(naive.rows(y, p, w))
    fits = (
        p,
        IsotonicRegression().fit(p, y, w).predict(p),
        np.full(len(y), np.average(y, weights=w)),
    )
    for score, peer in (("brier", sk.brier_score_loss), ("log_loss", sk.log_loss)):
        own, best, base = (peer(y, q.clip(0, 1), sample_weight=w, labels=[0, 1]) for q in fits)
        ours = [
            f(y, p, score=score, sample_weight=w) for f in (metrics.mcb, metrics.dsc, metrics.unc)
        ]
        assert ours == approx([own - best, base - best, base], abs=1e-9)


def direct_smooth_ece(y, p, grid):
    def error(bandwidth):
        images = [sign * p + shift for sign in (1, -1) for shift in range(-6, 7, 2)]
        density = sum(norm.pdf(grid[:, None], image, bandwidth) @ (y - p) for image in images)
        return np.trapezoid(np.abs(density), grid) / len(y)

    return brentq(lambda bandwidth: error(bandwidth) - bandwidth, 3 * grid[1], 1, rtol=1e-5)


@settings(max_examples=8)
@given(samples(st.integers(0, 10).map(lambda k: k / 10), st.just(1.0)))
def test_smooth_ece_equals_its_definition(sample):
    y, p = np.append(sample[0], [1] * 4), np.append(sample[1], [0.05] * 4)
    assert metrics.smooth_ece(y, p) == approx(
        direct_smooth_ece(y, p, np.linspace(0, 1, 2001)), abs=1e-4
    )


def test_smooth_ece_keeps_its_relative_accuracy_at_rare_events():
    p, w = np.array([2e-5, 2e-5, 3e-4, 3e-4]), np.array([100, 1e6, 200, 1e6])
    y, grid = np.array([1, 0, 1, 0]), np.linspace(0, 2e-3, 4001)

    def error(bandwidth):
        kernel = norm.pdf(grid[:, None], p, bandwidth) + norm.pdf(grid[:, None], -p, bandwidth)
        return np.trapezoid(np.abs(kernel @ (w * (y - p))), grid) / w.sum()

    expected = brentq(lambda bandwidth: error(bandwidth) - bandwidth, 5e-6, 3e-4)
    assert metrics.smooth_ece(y, p, sample_weight=w) == approx(expected, 5e-3)


@given(samples(hundredths, whole))
def test_debiased_ece_equals_its_definition(sample):
    y, p, w = sample
    y, p = (np.repeat(x, 1 if w is None else w.astype(int)) for x in (y, p))
    total = 0.0
    for k in range(10):
        if (rows := (p >= k / 10) & (p < (k + 1) / 10)).sum() > 1:
            total += rows.mean() * ((y - p)[rows].mean() ** 2 - y[rows].var() / (rows.sum() - 1))
    assert metrics.debiased_ece(*sample[:2], sample_weight=w) ** 2 == approx(
        max(total, 0), abs=1e-12
    )


@given(samples(hundredths))
def test_net_benefit_equals_its_definition(sample):
    data, thresholds = naive.rows(*sample), [0.5, 0, 0.07, 0.995]
    expected = [
        naive.mean(((p >= t) * (1 if y else -t / (1 - t)), w) for y, p, w in data)
        for t in thresholds
    ]
    assert metrics.net_benefit(*sample[:2], thresholds, sample_weight=sample[2]) == approx(expected)


def test_a_threshold_is_read_in_the_predictions_precision():
    assert metrics.net_benefit([1], np.float32([0.7]), 0.7).tolist() == [1]
    with pytest.raises(InputError, match="thresholds is 20"):
        metrics.net_benefit([1], [0.7], [20])


@settings(max_examples=30)
@given(samples(hundredths, whole), st.sampled_from(["ici", "e50", "e90", "emax", "smooth_ece"]))
def test_weights_count_rows(sample, name):
    y, p, w = sample
    repeated = (np.repeat(x, 1 if w is None else w.astype(int)) for x in (y, p))
    function = getattr(metrics, name)
    assert function(y, p, sample_weight=w) == approx(function(*repeated), abs=1e-9)


def test_pooling_a_long_table_changes_little():
    y, p = rare_events("local")
    tied = expit(np.round(logit(p), 3))
    for function in (metrics.ici, metrics.smooth_ece):
        assert function(y, p) == approx(function(y, tied), 5e-3)
