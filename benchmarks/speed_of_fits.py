"""The part of speed.py that times the calibrators' fits."""

import io
import time
import warnings
from contextlib import redirect_stderr
from functools import partial

import netcal.binning
import numpy as np
import venn_abers
from scipy.special import logit
from sklearn.calibration import _SigmoidCalibration
from sklearn.isotonic import IsotonicRegression
from timing import agree, at_most, faster, race, show

from calkit.calibrators import BBQ, Isotonic, Platt, VennAbers


def fitting(y: np.ndarray, p: np.ndarray, rounds: int) -> None:
    rounds = min(rounds, 3)  # The peers take seconds.
    isotonic(y, p, rounds)
    platt(y[:1_000_000], logit(p[:1_000_000]), rounds)
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        bbq(y[:100_000], p[:100_000], rounds)
        venn(y[:100_000], p[:100_000], rounds)
    start = time.perf_counter()
    BBQ().fit(p, y).calibrate(p)
    show("BBQ, fit and predict all rows", time.perf_counter() - start, "s")


def isotonic(y: np.ndarray, p: np.ndarray, rounds: int) -> None:
    calls = {
        "Isotonic": partial(Isotonic(variant="plain").fit, p, y),
        "scikit-learn": partial(IsotonicRegression().fit, p, y),
    }
    gaps = calls["Isotonic"]().calibrate(p[:1000]) - calls["scikit-learn"]().predict(p[:1000])
    agree("scikit-learn", np.abs(gaps).max(), 0)
    times = race(calls | {"np.sort": partial(np.sort, p)}, rounds)
    at_most(times, "Isotonic", "np.sort", 3)
    faster(times, "Isotonic", "scikit-learn", 12)


def platt(y: np.ndarray, z: np.ndarray, rounds: int) -> None:
    # The sigmoid fit alone: CalibratedClassifierCV, its public face, would add its own time.
    calls = {
        "Platt, 1e6 rows": partial(Platt(input="score").fit, z, y),
        "scikit-learn": partial(_SigmoidCalibration().fit, z, y),
    }
    ours, theirs = (call() for call in calls.values())
    agree("scikit-learn", ours.slope_, -theirs.a_, 1e-4)
    faster(race(calls, rounds), *calls, 10)


def bbq(y: np.ndarray, p: np.ndarray, rounds: int) -> None:
    calls = {
        "BBQ, 1e5 rows": partial(BBQ().fit, p, y),
        "netcal": lambda: netcal.binning.BBQ().fit(p, y),
    }
    ours, theirs = (call() for call in calls.values())
    # netcal's is another algorithm, so only the mean predictions can agree.
    agree("netcal", ours.calibrate(p).mean(), theirs.transform(p).mean(), 1e-3)
    faster(race(calls, rounds), *calls, 100)


def venn(y: np.ndarray, p: np.ndarray, rounds: int) -> None:
    both, peer = np.column_stack([1 - p, p]), venn_abers.VennAbers()
    calls = {
        "VennAbers, 1e5 rows": partial(VennAbers().fit, p, y),
        "venn-abers": partial(peer.fit, both, y),
    }
    ours, _ = (call() for call in calls.values())
    new = (p[:1000] + p[1000:2000]) / 2
    theirs = peer.predict_proba(np.column_stack([1 - new, new]))[0][:, 1]
    agree("venn-abers", np.abs(ours.calibrate(new) - theirs).max(), 0)
    faster(race(calls, rounds), *calls, 20)
