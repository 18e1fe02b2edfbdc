import numpy as np
import pytest
from hypothesis import given
from pytest import approx
from sklearn import metrics as sk

from calkit import metrics
from calkit._inputs.sample import read_sample
from calkit._sums import grid_sums
from calkit._tally import Tally
from tests.data import any_scores, calibrated, samples

SHAPES = {
    "distinct": lambda p: p,
    "few values": lambda p: p.round(1),
    "some ties": lambda p: p.round(6),
    "float32": lambda p: p.astype(np.float32),
    "constant": np.ones_like,
    "mostly zero": lambda p: np.where(p < 0.9, 0, p),
    "sorted": np.sort,
    "signed": lambda p: np.tan(np.pi * (p - 0.5)) ** 5,
}


def assert_exact(y, p, w):
    tally = Tally.exact(read_sample(y, p, w, probabilities=False))
    w = np.ones(len(y)) if w is None else w
    y, p, w = y[w > 0], p[w > 0], w[w > 0]
    scores, groups = np.unique(p, return_inverse=True)
    np.testing.assert_array_equal(tally.scores, scores)
    np.testing.assert_allclose(tally.events, np.bincount(groups, w * y))
    np.testing.assert_allclose(tally.nonevents, np.bincount(groups, w * (1 - y)))
    np.testing.assert_allclose(tally.event_squares, np.bincount(groups, w**2 * y))
    np.testing.assert_allclose(tally.nonevent_squares, np.bincount(groups, w**2 * (1 - y)))


@given(samples(any_scores))
def test_small_tables(sample):
    assert_exact(*sample)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("weighted", [False, True])
def test_tables_of_many_chunks_and_buckets(shape, weighted):
    y, p = calibrated(600_011)
    weights = np.random.default_rng(1).integers(0, 4, len(y)) / 3 if weighted else None
    assert_exact(y, SHAPES[shape](p), weights)


def test_large_inputs_agree_with_scikit_learn():
    y, p = calibrated(2_200_003)
    assert metrics.auroc(y, p) == approx(sk.roc_auc_score(y, p), 1e-12)
    assert metrics.brier(y, p) == approx(np.mean((p - y) ** 2), 1e-12)
    for edges in (np.arange(11) / 10, np.linspace(0, 1, 301) ** 2):
        curve = metrics.reliability_curve(y, p, bins=edges, sample_weight=p)
        assert curve.events == approx(np.histogram(p, edges, weights=y * p)[0], 1e-6)


@given(samples())
def test_the_grid_moves_no_score_far(sample):
    y, p, w = sample
    grid = Tally.from_grid(grid_sums(read_sample(y, p, w)))
    w = np.ones(len(y)) if w is None else w
    assert grid.total_events == approx((w * y).sum())
    assert (grid.counts * grid.scores).sum() == approx((w * p).sum())
    assert (np.diff(grid.scores) >= 0).all()
    for score in p[w > 0]:
        assert np.abs(grid.scores - score).min() <= min(score, 1 - score) / 512 + 1e-15


def test_the_grid_keeps_the_ends_apart():
    p = [0, 1e-300, 1e-9, 1.01e-9, 0.499, 0.5, 0.501, 1 - 1.01e-9, 1 - 1e-9, 1 - 2**-53, 1]
    assert Tally.from_grid(grid_sums(read_sample([0] * len(p), p))).scores.tolist() == p
