"""Choose settings by log loss on rows that are held out."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from calkit._errors import InputError
from calkit._inputs.options import check_flag
from calkit.models._rows import Rows
from calkit.models._settings import Settings

Change: TypeAlias = dict[str, Any]

_NO_EXTRAS = {"histogram_weight": 0.0, "t_test_weight": 0.0}
_STAGES: list[list[Change]] = [
    [{"hidden_units": 32}],
    [{"l2": 1.0}, {"l2": 2.5}, {"l2": 20.0}],
    [_NO_EXTRAS, {"balanced_weight": 0.0}, _NO_EXTRAS | {"balanced_weight": 0.0}],
]
_FEWEST_OF_A_CLASS = 5


def read_stages(tune: object, parameters: Mapping[str, Any]) -> list[list[Change]]:
    """Return the changes to try, in groups of alternatives."""
    if not isinstance(tune, Mapping):
        check_flag(tune, "tune")
        return _STAGES if tune else []
    stages = []
    for name, values in tune.items():
        if name not in Settings.__dataclass_fields__:
            raise InputError(f"tune names {name!r}, which is not a setting of one network.")
        if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray):
            raise InputError(f"tune[{name!r}] is {values!r}. List the values to try.")
        stages.append([{name: value} for value in np.array(values, dtype=object).tolist()])
        for change in stages[-1]:
            Settings.read({**parameters, **change})
    return stages


def search(
    stages: list[list[Change]], loss_of: Callable[[Change], float]
) -> tuple[Change, list[dict[str, Any]]]:
    """Try each stage's changes on top of the best so far; return the best, and all results."""
    results: list[dict[str, Any]] = [{"changes": {}, "log_loss": loss_of({})}]
    best = results[0]
    for stage in stages:
        candidates = [best["changes"] | change for change in stage]
        results += [{"changes": changes, "log_loss": loss_of(changes)} for changes in candidates]
        best = min(results, key=lambda result: result["log_loss"])
    return best["changes"], results


def hold_out(rows: Rows, share: float, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """Split each class at random. Weights of 2 or more are split like the rows they count."""
    copies = np.maximum(np.round(rows.weights), 1).clip(max=2**53).astype(np.int64)
    held = rng.binomial(copies, share) / copies
    for label in (0, 1):
        if copies[rows.events == label].sum() < _FEWEST_OF_A_CLASS:
            raise InputError(
                f"tune needs at least {_FEWEST_OF_A_CLASS} rows of each class. Set tune=False."
            )
        single = rng.permutation(np.flatnonzero((rows.events == label) & (copies == 1)))
        count = round(share * len(single))
        held[single] = np.arange(len(single)) < np.clip(count, 1, len(single) - 1)
    parts = [Rows(rows.inputs, rows.events, rows.weights * part) for part in (1 - held, held)]
    if not parts[0].class_totals.all() or not parts[1].weights.any():
        raise InputError("validation_fraction leaves too few rows on one side. Set tune=False.")
    return parts[0].pooled(), parts[1].pooled()
