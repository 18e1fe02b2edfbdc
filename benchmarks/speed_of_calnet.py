"""The part of speed.py that times Cal-Net's training, and weighs its memory."""

import os
import sys
import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits
from timing import agree, faster, peak_gigabytes, race, show

from calkit import metrics
from calkit.models import CalNet

ITERATIONS = 200
MILLION_ROWS = """
import numpy as np
from calkit.models import CalNet
rng = np.random.default_rng(0)
X = rng.normal(size=(1_000_000, 50))
CalNet(monotonic=True, max_iter=15).fit(X, X[:, 0] + rng.logistic(size=len(X)) > 5).calibrate(X)
"""


def training(rounds: int) -> None:
    X, y = make_classification(
        100_000,
        50,
        n_informative=15,
        n_redundant=35,
        n_clusters_per_class=5,
        weights=[0.95],
        random_state=0,
    )
    X = scale(X)  # The peer needs it.

    def peer(threads: int) -> MLPClassifier:
        network = MLPClassifier((10,), solver="lbfgs", max_iter=ITERATIONS, tol=0, random_state=0)
        with (
            threadpool_limits(threads),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            return network.fit(X, y)

    counts = np.unique(np.geomspace(1, os.cpu_count() or 1, 4).round().astype(int)).tolist()
    peers = {f"scikit-learn, {count} threads": partial(peer, count) for count in counts}
    ours = {
        name: partial(CalNet(monotonic, 0, max_iter=ITERATIONS, progress=False).fit, X, y)
        for name, monotonic in (("CalNet", False), ("monotonic", True))
    }
    theirs = peer(1)
    agree("scikit-learn's count of iterations", ITERATIONS, theirs.n_iter_)
    for call in ours.values():
        fitted = call()
        agree("Cal-Net's count of iterations", ITERATIONS, fitted.n_iter_)
        agree("scikit-learn", -fitted.score(X, y), metrics.brier(y, theirs.predict_proba(X)), 0.01)
    times = race(ours | peers, min(rounds, 3))
    for name in ours:
        faster(times, name, min(peers, key=times.__getitem__), 1.25)
    if sys.platform == "linux":
        peak = peak_gigabytes(MILLION_ROWS)
        show("1e6 x 50 rows, the whole process", peak, "GB", "at most 2", peak <= 2)
