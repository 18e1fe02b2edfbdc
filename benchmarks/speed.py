"""calkit's speed, as ratios to its peers and to the floors, all from one run.

Answers are compared before anything is timed. calkit's times include its input checks.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from importlib.metadata import version

import matplotlib.pyplot as plt
import numpy as np
import rapidstats.metrics
import torch
from netcal.metrics import ECE
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_recall_curve
from speed_of_calnet import training
from speed_of_files import command_line
from speed_of_fits import fitting
from speed_of_reports import reporting
from speed_of_streams import a_billion_rows, many_classes, streaming
from timing import agree, at_most, faster, race, show
from torchmetrics.functional.classification import binary_calibration_error

from calkit import metrics, plot

FIRST_ECE = """
import time
start = time.perf_counter()
import numba
print(time.perf_counter() - start)
import calkit
calkit.metrics.ece([0, 1], [0.2, 0.7])
print(time.perf_counter() - start)
"""


def simulate(rows: int, rare: bool) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    p = expit(rng.normal(-8, 1.5, rows)) if rare else rng.random(rows)
    return (rng.random(rows) < p**0.98).astype(np.int64), p


def single_pass(y: np.ndarray, p: np.ndarray, rounds: int) -> None:
    peers = {
        "scikit-learn": partial(calibration_curve, y, p, n_bins=10),
        "torchmetrics": partial(
            binary_calibration_error, torch.from_numpy(p), torch.from_numpy(y), n_bins=10
        ),
        "netcal": partial(ECE(bins=10).measure, p, y),
    }
    # scikit-learn has no ECE. Only its curve is timed, and the counts come free.
    rates, means = peers["scikit-learn"]()
    counts = np.histogram(p, 10, (0, 1))[0]
    ece = metrics.ece(y, p)
    agree("scikit-learn", ece, np.average(abs(rates - means), weights=counts[counts > 0]))
    agree("torchmetrics", ece, float(peers["torchmetrics"]()), 1e-6)
    agree("netcal", ece, peers["netcal"]())
    agree("rapidstats", metrics.brier(y, p), rapidstats.metrics.brier_loss(y, p))

    ours = {"brier": partial(metrics.brier, y, p), "ece": partial(metrics.ece, y, p)}
    others = {
        "read": lambda: y.sum() + p.sum(),
        "rapidstats": partial(rapidstats.metrics.brier_loss, y, p),
    }
    times = race(ours | others | peers, rounds)
    at_most(times, "brier", "read", 1.2)
    faster(times, "brier", "rapidstats", 4)
    at_most(times, "ece", "read", 2.5)
    faster(times, "ece", min(peers, key=times.__getitem__), 20)
    for name, call in ours.items():
        tracemalloc.start()
        call()
        show(f"{name}, most memory allocated", tracemalloc.get_traced_memory()[1] / 1e6, "MB")
        tracemalloc.stop()


def sorting(y: np.ndarray, p: np.ndarray, rounds: int) -> None:
    agree("rapidstats", metrics.auroc(y, p), rapidstats.metrics.roc_auc(y, p))
    precision, recall, _ = precision_recall_curve(y, p)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    agree("scikit-learn", metrics.max_f(y, p), f1.max())
    calls = {
        "np.sort": partial(np.sort, p),
        "auroc": partial(metrics.auroc, y, p),
        "max_f": partial(metrics.max_f, y, p),
        "rapidstats": partial(rapidstats.metrics.roc_auc, y, p),
    }
    times = race(calls, rounds)
    at_most(times, "auroc", "np.sort", 2)
    at_most(times, "max_f", "np.sort", 2)
    faster(times, "auroc", "rapidstats", 6)


def drawing(y: np.ndarray, p: np.ndarray, rounds: int) -> None:
    def draw(rows: int) -> None:
        figure = plot.reliability_diagram(y[:rows], p[:rows]).figure_
        figure.canvas.draw()
        plt.close(figure)

    draw(10_000)
    calls = {"diagram": partial(draw, len(y)), "10,000 rows": partial(draw, 10_000)}
    at_most(race(calls, rounds), "diagram", "10,000 rows", None)


def start_up(rounds: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # An install has bytecode; a checkout may not.
        settings = {"NUMBA_CACHE_DIR": folder, "PYTHONPYCACHEPREFIX": folder}
        environment = os.environ | settings | {"PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-c", FIRST_ECE]
        runs = [subprocess.check_output(command, env=environment) for _ in range(1 + 2 * rounds)]
    numba, seconds = np.median([[float(line) for line in run.split()] for run in runs[1:]], axis=0)
    show("import and first ece, warm cache", seconds, "s", "at most 1", seconds <= 1)
    show("of which importing numpy and numba", numba, "s")


PARTS = {
    "single-pass": single_pass,
    "sorting": sorting,
    "drawing": drawing,
    "reporting": reporting,
    "streaming": streaming,
    "fitting": fitting,
}
OWN_DATA = {
    "training": training,
    "classes": many_classes,
    "billion": a_billion_rows,
    "files": command_line,
    "start-up": start_up,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=7)
    names = [*PARTS, *OWN_DATA]
    parser.add_argument("--only", choices=names, nargs="+", default=names)
    arguments = parser.parse_args()
    plt.switch_backend("Agg")
    packages = (
        "numpy",
        "numba",
        "scikit-learn",
        "rapidstats",
        "torchmetrics",
        "netcal",
        "venn-abers",
        "probcal",
    )
    print(f"{os.cpu_count()} cores;", ", ".join(f"{name} {version(name)}" for name in packages))
    parts = [PARTS[name] for name in arguments.only if name in PARTS]
    for rare in (False, True) if parts else ():
        y, p = simulate(arguments.rows, rare)
        print(f"{len(y):,} rows, {y.mean():.1%} events")
        for part in parts:
            part(y, p, arguments.rounds)
    for name in filter(OWN_DATA.__contains__, arguments.only):
        print(name.capitalize())
        OWN_DATA[name](arguments.rounds)


if __name__ == "__main__":
    main()
