"""Generated samples against naive definitions and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit
from sklearn import calibration
from sklearn import metrics as sk

from calkit import metrics
from tests import naive
from tests.data import any_scores, calibrated, probabilities, samples

inner = st.floats(1e-12, 1 - 1e-12)
whole = st.integers(0, 4).map(float)
explicit_edges = st.sets(probabilities, max_size=20).map(lambda cuts: sorted({0.0, 1.0} | cuts))


def assert_binned(y, p, w, bins, /, **options):
    for name, expected in naive.binned_errors(bins).items():
        assert getattr(metrics, name)(y, p, sample_weight=w, **options) == approx(expected, 1e-9)


@given(samples())
def test_brier(sample):
    y, p, w = sample
    value = metrics.brier(y, p, sample_weight=w)
    assert value == approx(naive.brier(naive.rows(*sample)), 1e-12)
    assert value == approx(sk.brier_score_loss(y, p, sample_weight=w, pos_label=1), 1e-12)


@given(samples(inner))
def test_log_loss(sample):
    y, p, w = sample
    value = metrics.log_loss(y, p, sample_weight=w)
    assert value == approx(naive.log_loss(naive.rows(*sample)), 1e-12)
    assert value == approx(sk.log_loss(y, p, sample_weight=w, labels=[0, 1]), 1e-9)


@given(samples(any_scores | probabilities, both_classes=True))
def test_rank_metrics(sample):
    y, p, w = sample
    data = naive.rows(*sample)
    auroc, auprc, max_f, threshold = (
        function(y, p, sample_weight=w)
        for function in (metrics.auroc, metrics.auprc, metrics.max_f, metrics.max_f_threshold)
    )
    assert auroc == approx(naive.auroc(data), 1e-12)
    assert auroc == approx(sk.roc_auc_score(y, p, sample_weight=w), 1e-9, abs=1e-9)
    assert auprc == approx(naive.auprc(data), 1e-12)
    assert auprc == approx(sk.average_precision_score(y, p, sample_weight=w), 1e-9)
    assert max_f == approx(naive.max_f(data), 1e-12)
    assert max_f == approx(sk.f1_score(y, p >= threshold, sample_weight=w), 1e-9)


def test_the_highest_of_equally_good_thresholds_wins():
    assert metrics.max_f_threshold([1, 0, 0, 1], [1, 2, 3, 4]) == 4


@given(samples(), st.sampled_from([1, 2, 3, 10, 15, 49, 200]))
def test_uniform_bins(sample, count):
    edges = [k / count for k in range(count + 1)]
    assert_binned(*sample, naive.in_bins(naive.rows(*sample), edges), bins=count)


@given(samples(), explicit_edges)
def test_explicit_bins(sample, edges):
    assert_binned(*sample, naive.in_bins(naive.rows(*sample), edges), bins=edges)


@given(samples(weights=whole), st.integers(1, 12))
def test_quantile_bins(sample, count):
    bins = naive.in_quantile_bins(naive.rows(*sample), count)
    assert_binned(*sample, bins, bins=count, strategy="quantile")


@pytest.mark.parametrize("count", [1, 4, 10])
def test_logit_bins_step_evenly_between_the_inner_extremes(count):
    rng = np.random.default_rng(count)
    p = np.append(expit(rng.normal(-6, 3, 300)), [0, 1])
    y = rng.random(302) < p
    steps = np.linspace(logit(p[:300].min()), logit(p[:300].max()), count + 1)
    edges = [0, *expit(steps[1:-1]), 1]
    assert metrics.reliability_curve(y, p, bins=count, strategy="logit").edges == approx(edges)
    assert_binned(y, p, None, naive.in_bins(naive.rows(y, p), edges), bins=count, strategy="logit")


@given(samples(), st.sampled_from(["quantile", "logit"]), st.sampled_from(["f2", "f4", "f8"]))
def test_chosen_edges_can_be_passed_back(sample, strategy, dtype):
    y, p, w = sample
    p = p.astype(dtype)
    curve = metrics.reliability_curve(y, p, sample_weight=w, strategy=strategy)
    again = metrics.reliability_curve(y, p, sample_weight=w, bins=curve.edges)
    assert again.counts.tolist() == curve.counts.tolist()
    assert curve.counts.sum() == approx(len(y) if w is None else w.sum())


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_the_curve_matches_scikit_learn(strategy):
    y, p = calibrated(2000)
    rate, mean = calibration.calibration_curve(y, p, n_bins=10, strategy=strategy)
    curve = metrics.reliability_curve(y, p, strategy=strategy)
    assert curve.observed_rate == approx(rate, 1e-12)
    assert curve.mean_prediction == approx(mean, 1e-12)


@given(samples(), st.integers(1, 20), st.floats(0.1, 50))
def test_histogram_loss(sample, count, prior):
    y, p, w = sample
    expected = naive.histogram_loss(naive.rows(*sample), count, prior)
    value = metrics.histogram_loss(y, p, bins=count, prior=prior, sample_weight=w)
    assert value == approx(expected, 1e-8, abs=1e-10)


def test_histogram_loss_on_unequal_bins_without_a_prior():
    # The first bin is empty; in the second, memberships 1 and 1/2 give a rate of 2/3.
    value = metrics.histogram_loss([1, 0], [0.6, 0.8], bins=[0, 0.2, 1], prior=0)
    assert value == approx((2 / 3 - 0.6) ** 2 / 2)


@given(samples(inner, whole, both_classes=True), st.sampled_from(["uniform", "quantile", "logit"]))
def test_weights_equal_repeated_rows_at_any_scale(sample, strategy):
    y, p, w = sample
    w = np.ones(len(y)) if w is None else w
    repeated = np.repeat(y, w.astype(int)), np.repeat(p, w.astype(int))
    plain = [metrics.brier, metrics.log_loss, metrics.auroc, metrics.auprc, metrics.max_f]
    binned = [metrics.ece, metrics.ace, metrics.mce, metrics.occupied_bins]
    for functions, options in ((plain, {}), (binned, {"strategy": strategy})):
        for function in functions:
            expected = approx(function(*repeated, **options), 1e-9)
            for scale in (1, 0.1, 1e-90, 1e90):
                assert function(y, p, sample_weight=w * scale, **options) == expected
    expected = metrics.histogram_loss(*repeated, strategy=strategy)
    assert metrics.histogram_loss(y, p, sample_weight=w, strategy=strategy) == approx(expected)
