"""The tables of paper.py, in Markdown."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from paper_data import MEASURES, PUBLISHED, SYNTHETIC
from paper_runs import ABLATIONS, RAREST, SIDE_ROTATIONS, TUNED, Predictions, Run

from calkit import metrics

VARIANTS, PLAIN, PLATT = ("Cal-Net", "Monotonic Cal-Net"), "Plain network", "Weighted + Platt"
SCORERS = {
    "Brier": metrics.brier,
    "Max F": metrics.max_f,
    "AUROC": metrics.auroc,
    "ECE": metrics.ece,
    "ACE": metrics.ace,
    "AUPRC": metrics.auprc,
    "Predicted / observed": lambda y, p: p.sum() / y.sum(),
    "Bins used": metrics.occupied_bins,
}
SHORTFALL_ALLOWED, MOST_ECE = {"Brier": 0.005, "Max F": -0.04, "AUROC": -0.02}, 0.03
LEAST_GAIN = 15


def tables(results: dict[Run, Predictions]) -> Iterator[str]:
    scores = pd.DataFrame(
        run._asdict()
        | {"method": method}
        | {name: scorer(predictions["y"], p) for name, scorer in SCORERS.items()}
        for run, predictions in results.items()
        for method, p in predictions.items()
        if method != "y"
    )
    main = scores[(scores.validation_parts == 1) & ~scores.model.isin(ABLATIONS)]
    for name, rows in main[~main.model.isin(TUNED)].groupby("data", sort=False):
        yield f"## {name}\n\n{markdown(summary(name, rows))}"
    gains = tuning_gains(results)
    yield f"## Brier on the first rotation: % below the plain network's\n\n{markdown(gains)}"
    side = scores[(scores.data == RAREST) & (scores.rotation < SIDE_ROTATIONS)]
    if len(side):
        ablated = side[side.model.isin([VARIANTS[0], *ABLATIONS]) & (side.validation_parts == 1)]
        yield f"## Ablations, {RAREST}\n\n{markdown(means(ablated))}"
        sizes = side[side.model.isin([VARIANTS[0], "Weighted network"])]
        table = sizes.pivot_table("Brier", "method", "validation_parts", sort=False)
        yield f"## Brier by tenths of the rows kept for validation, {RAREST}\n\n{markdown(table)}"
    yield "## Targets\n\n" + "\n".join(
        f"- {'met' if met else 'MISSED'}: {what}" for what, met in targets(main, gains)
    )


def markdown(table: pd.DataFrame) -> str:
    def cell(value: float) -> str:
        digits = np.format_float_positional(value, 3, unique=False, fractional=False, trim="-")
        return "" if np.isnan(value) else digits

    return table.map(cell).rename_axis(None).to_markdown(disable_numparse=True)


def means(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("method", sort=False)[list(SCORERS)].mean()


def summary(name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Give the means, Brier's spread over split seeds (or else rotations), and the paper's rows."""
    table = means(rows)
    over = "rotation" if name in SYNTHETIC else "seed"
    briers = rows.groupby(["method", over]).Brier.mean()
    table.insert(1, f"SD over {over}s", briers.groupby("method").std())
    labels = [f"Paper: {variant}" for variant in VARIANTS]
    return pd.concat([table, pd.DataFrame(PUBLISHED[name], labels, MEASURES)])


def tuning_gains(results: dict[Run, Predictions]) -> pd.DataFrame:
    """Pair with the plain network. Standard errors are over split seeds, or else test rows."""
    gains: dict[str, dict[str, list[np.ndarray]]] = {}
    for run, predictions in results.items():
        if run.model in (VARIANTS[0], *TUNED) and (run.rotation, run.validation_parts) == (0, 1):
            plain = (results[run._replace(model=PLAIN)][PLAIN] - predictions["y"]) ** 2
            saved = plain - (predictions[run.model] - predictions["y"]) ** 2
            gains.setdefault(run.data, {}).setdefault(run.model, []).append(
                100 * saved / plain.mean()
            )
    table: dict[str, dict[str, float]] = {name: {} for name in gains}
    for name, by_model in gains.items():
        for model, seeds in by_model.items():
            units = pd.Series(seeds[0] if len(seeds) == 1 else [rows.mean() for rows in seeds])
            table[name] |= {model: units.mean(), f"Standard error: {model}": units.sem()}
    return pd.DataFrame(table).T


def targets(main: pd.DataFrame, gains: pd.DataFrame) -> Iterator[tuple[str, bool]]:
    for name, rows in main.groupby("data", sort=False):
        table = means(rows)
        for variant, published in zip(VARIANTS, PUBLISHED[name], strict=True):
            ours = table.loc[variant]
            if name in SYNTHETIC:
                yield (
                    f"{name}, {variant}: beats {PLATT}, predicts 0.8 to 1.25 times the events, "
                    "and uses 8 bins",
                    ours.Brier < table.Brier[PLATT]
                    and 0.8 <= ours["Predicted / observed"] <= 1.25
                    and ours["Bins used"] >= 8,
                )
            else:
                gaps = ours - pd.Series(published, MEASURES)
                close = all(gaps[key] / most <= 1 for key, most in SHORTFALL_ALLOWED.items())
                yield f"{name}, {variant}: as good as published", close and ours.ECE <= MOST_ECE
    tuned = next(iter(TUNED))
    noise = 2 * gains[f"Standard error: {tuned}"]
    yield f"{tuned}: no worse than the plain network", (gains[tuned] >= -noise).all()
    if len(synthetic := gains[tuned][gains.index.isin(SYNTHETIC)]):
        what = (
            f"{tuned}: {synthetic.mean():.1f}% better on the synthetic sets ({LEAST_GAIN} wanted)"
        )
        yield what, synthetic.mean() >= LEAST_GAIN
