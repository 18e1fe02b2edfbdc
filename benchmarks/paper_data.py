"""The Cal-Net paper's data sets, and its protocol for splitting them."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml, make_classification
from sklearn.model_selection import StratifiedKFold

# Share of events, label noise, class separation and rows. The paper gives only the first, so
# the others were inferred from its figures.
SYNTHETIC = {
    "5.8%": (0.05, 0.014, 1.6, 200_000),
    "1.1%": (0.01, 0.0026, 1.6, 200_000),
    "0.5%": (0.005, 0.001, 1.8, 200_000),
    "0.11%": (0.001, 0.0002, 2.5, 400_000),
}
SPLIT_SEEDS = {"Abalone-6": 10, "Abalone-7": 10, "Abalone-8": 10, "Adult": 5}
QUICK_SHRINK = 10

MEASURES = ("Brier", "Max F", "AUROC", "ECE", "ACE")
# Tables II and III: Cal-Net, then monotonic Cal-Net.
PUBLISHED = {
    "5.8%": ((0.0208, 0.77, 0.91, 0.0039, 0.061), (0.0209, 0.77, 0.91, 0.0035, 0.065)),
    "1.1%": ((0.0051, 0.69, 0.9381, 0.0012, 0.076), (0.0050, 0.69, 0.9355, 0.0008, 0.044)),
    "0.5%": ((0.0017, 0.78, 0.952, 0.0003, 0.103), (0.0019, 0.774, 0.953, 0.0004, 0.092)),
    "0.11%": ((0.00017, 0.912, 0.939, 0.00003, 0.235), (0.00021, 0.892, 0.935, 0.00007, 0.211)),
    "Abalone-6": ((0.046, 0.464, 0.914, 0.025, 0.179), (0.046, 0.456, 0.908, 0.023, 0.169)),
    "Abalone-7": ((0.07, 0.45, 0.877, 0.024, 0.219), (0.07, 0.46, 0.88, 0.029, 0.248)),
    "Abalone-8": ((0.102, 0.423, 0.781, 0.021, 0.129), (0.101, 0.423, 0.788, 0.025, 0.139)),
    "Adult": ((0.105, 0.7, 0.9, 0.015, 0.023), (0.105, 0.7, 0.9, 0.014, 0.021)),
}


@dataclass(frozen=True)
class Part:
    """Some rows of a data set."""

    X: pd.DataFrame
    y: np.ndarray


@lru_cache(maxsize=2)
def load(name: str, quick: bool) -> Part:
    if name in SYNTHETIC:
        share, noise, separation, rows = SYNTHETIC[name]
        X, y = make_classification(
            rows // QUICK_SHRINK if quick else rows,
            50,
            n_informative=15,
            n_redundant=35,
            n_clusters_per_class=5,
            weights=[1 - share],
            flip_y=noise,
            class_sep=separation,
            random_state=0,
        )
        return Part(pd.DataFrame(X), y)
    table = public_table("adult" if name == "Adult" else "abalone")
    X, outcome = table.iloc[:, :-1], table.iloc[:, -1].astype(str)
    event = outcome.str.contains(">50K") if name == "Adult" else outcome == name.partition("-")[2]
    return Part(X, event.to_numpy(dtype=int))


def public_table(name: str) -> pd.DataFrame:
    if folder := os.environ.get("CALKIT_DATA"):
        file = {"abalone": "abalone.csv", "adult": "adult.csv.gz"}[name]
        return pd.read_csv(Path(folder, file), na_values="?")
    # OpenML's adult is UCI's training file, which the paper uses, followed by its test file.
    return fetch_openml(name, version={"abalone": 1, "adult": 2}[name]).frame.iloc[:32_561]


def parts_of(name: str) -> int:
    return 10 if name in SYNTHETIC else 5


def split(
    name: str, seed: int, rotation: int, quick: bool, validation_parts: int = 1
) -> tuple[Part, Part, Part]:
    """Return the training, validation and test rows. The test part stays as the others rotate.

    Five seeds in a row test each row once, so their mean owes little to the luck of a split.
    """
    data, count = load(name, quick), parts_of(name)
    folds = StratifiedKFold(count, shuffle=True, random_state=seed // count).split(data.X, data.y)
    others = [rows for _, rows in folds]
    test = others.pop(seed % count)
    others = others[rotation:] + others[:rotation]
    chosen = (others[validation_parts:], others[:validation_parts], [test])
    train, validation, test = (
        Part(data.X.iloc[rows], data.y[rows]) for rows in map(np.concatenate, chosen)
    )
    return train, validation, test
