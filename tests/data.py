"""Inputs for tests: public data, simulations and generated samples."""

import csv
import gzip
import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.special import expit

SOLAR = ["assa", "clim120", "daffs", "daffs_g", "mcevol", "mcstat", "nict", "noaa", "sidc"]
PUBLIC_COLUMNS = [
    ("nba_games.csv", "prob1"),
    ("imagenet_resnet34.csv.gz", "confidence"),
    *(("solar_flares_c1.csv", column) for column in SOLAR),
]


def data_path(name):
    folder = os.environ.get("CALKIT_DATA")
    if not folder:
        pytest.skip("CALKIT_DATA does not name the folder of public data")
    return Path(folder) / name


@cache
def public_column(file, column):
    """Return outcomes, predictions and the independent reference values."""
    entry = json.loads(data_path("reference.json").read_text())["files"][file]
    with (gzip.open if file.endswith(".gz") else open)(data_path(file), "rt") as stream:
        rows = list(csv.DictReader(stream))
    y = np.array([int(row[entry["label"]]) for row in rows])
    return y, np.array([float(row[column]) for row in rows]), entry["columns"][column]


@cache
def rare_events(truth, seed=0):
    """About 1 event in 1,000 is predicted; `truth` says how outcomes depart from that."""
    rng = np.random.default_rng(seed)
    p = expit(rng.normal(-8, 1.5, 1_000_000 if truth == "local" else 300_000))
    risk = {"calibrated": p, "tenfold": 10 * p, "local": np.where(p < 1e-4, 8 * p, p)}[truth]
    return rng.random(len(p)) < risk, p


def calibrated(rows, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.random(rows)
    return (rng.random(rows) < p).astype(np.int64), p


probabilities = st.one_of(
    st.floats(0, 1),
    st.integers(0, 20).map(lambda k: k / 20),  # Ties, bin edges, 0 and 1.
    st.floats(-30, 30).map(lambda z: float(expit(z))),
    st.integers(1, 9).map(lambda k: float(np.nextafter(k / 10, 0))),
)
any_scores = st.one_of(st.floats(-1e300, 1e300), st.sampled_from([-1.0, -0.0, 0.0, 5e-324, 1.0]))
weights = st.one_of(st.integers(0, 4).map(float), st.floats(1e-3, 1e3))


@st.composite
def samples(draw, scores=probabilities, weights=weights, both_classes=False):
    """Draw outcomes, scores, and weights or None."""
    rows = draw(st.lists(st.tuples(st.integers(0, 1), scores, weights), max_size=40))
    first = draw(st.integers(0, 1))
    rows += [(label, draw(scores), 1.0) for label in [first, 1 - first][: 1 + both_classes]]
    y, p, w = map(np.array, zip(*rows, strict=True))
    return y, p, w if draw(st.booleans()) else None


def many_classes(rows, classes, seed=0):
    """Return labels, and the true logits."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, 2, (rows, classes))
    return (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), logits


@cache
def cifar():
    table = np.loadtxt(data_path("cifar10_probabilities.csv.gz"), delimiter=",", skiprows=1)
    return table[:, -1].astype(int), table[:, :-1]
