"""Fit a calibrator to files, and apply one."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from calkit import calibrators
from calkit._errors import InputError
from calkit._logodds import expit, off_the_ends
from calkit._types import Array, Floats, WeightKind
from calkit.files._labels import classes_named_by, plain_label
from calkit.files._reading import Reading, Rows
from calkit.files._roles import Roles, prediction_columns
from calkit.files._scoring import with_origin
from calkit.files._table import Batch, Table, folded, listed
from calkit.files._values import values_of
from calkit.files._writing import write_table
from calkit.report._compare import Comparison, compare
from calkit.report._evaluate import evaluate
from calkit.report._report import Report

_FOLDS = 5
_HELD_OUT = (
    'Each prediction "after" comes from a calibrator that was fitted without its fold, one of '
    "five. "
    "The folds' maps differ a little, which can lower AUROC slightly where one map would not."
)


def fit(
    reading: Reading, method: str, weight_kind: WeightKind, progress: Callable[[float], object]
) -> tuple[calibrators.Calibrator, dict[str, Report], Comparison | None]:
    """Return a calibrator of all rows, and reports on rows that were held out of its like."""
    roles, rows = reading.roles, Rows.joined(list(reading.batches(progress)))
    if roles.classes is None and len(roles.probs) > 1:
        raise InputError("A calibrator is for one model. Give --prob once.")
    if roles.features and (method != "CalNet" or roles.probs):
        raise InputError(
            "--feature is for --method calnet, in place of --prob. A model's column can be one."
        )

    def fitted(part: Rows) -> Any:
        named = {"classes": roles.classes} if roles.classes else {}
        return _new(method, roles).fit(
            _inputs(part), part.y.astype(np.int64), part.weights, **named
        )

    whole = rows
    is_aggregated = weight_kind == "counts" and rows.clusters is None
    rows, folds = _dealt_counts(rows) if is_aggregated else (rows, _folds(rows))
    held_out = np.empty((len(rows.y), len(roles.classes or [1])))
    for fold in np.unique(folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        with warnings.catch_warnings(action="ignore"):  # The fit to all rows gives its own.
            calibrator = fitted(rows.take(kept))
            found = calibrator.calibrate(_without_new_gaps(calibrator, _inputs(rows.take(held))))
        held_out[held] = found.reshape(len(held), -1)
    options: dict[str, Any] = {
        "sample_weight": rows.weights,
        "weight_kind": weight_kind,
        "cluster": rows.clusters,
    }
    if roles.classes is None and roles.probs:
        before = off_the_ends(expit(rows.predictions)) if roles.logits else rows.predictions
        comparison = with_origin(
            compare(rows.y, {"before": before, "after": held_out}, **options), reading, _HELD_OUT
        )
        return fitted(whole), dict(comparison.reports), comparison
    options["classes"], reports = roles.classes, {}
    if roles.probs:
        reports["before"] = evaluate(
            rows.y, rows.predictions, input="score" if roles.logits else "probability", **options
        )
    reports["after"] = evaluate(rows.y, held_out, **options)
    return (
        fitted(whole),
        {name: with_origin(report, reading, _HELD_OUT) for name, report in reports.items()},
        None,
    )


def apply(
    calibrator: Any,
    table: Table,
    probs: tuple[str, ...],
    column: str,
    output: Path,
    *,
    allow_missing: bool,
    progress: Callable[[float], object],
) -> str:
    """Write the table with its calibrated probabilities; return an account of that."""
    roles, texts = _roles_for(calibrator, table, probs)
    table.check_copyable()
    added = [f"{column}_{name}" for name in calibrator.classes_] if roles.classes else [column]
    if taken := [name for name in added if folded(name) in map(folded, table.headers)]:
        raise InputError(
            f"{table.name} already has a column {taken[0]!r}. Choose another with --column."
        )
    counts = {"rows": 0, "empty": 0}

    def parts() -> Iterator[tuple[Batch, Floats]]:
        for values in values_of(table, list(range(len(table.headers))), skip_broken=False):
            inputs = (
                values.features(roles.features, texts)
                if roles.features
                else values.predictions(roles)
            )
            if not allow_missing:
                values.refuse_faults("--allow-missing")
            new = np.full((len(values.batch), len(added)), np.nan)
            good = np.arange(len(new)) if values.bad is None else np.flatnonzero(~values.bad)
            if len(good):
                chosen = inputs[good] if isinstance(inputs, np.ndarray) else inputs.take(good)
                new[good] = calibrator.calibrate(chosen).reshape(len(good), -1)
            counts.update(
                rows=counts["rows"] + len(new), empty=counts["empty"] + len(new) - len(good)
            )
            progress(values.batch.progress)
            yield values.batch, new

    write_table(output, table, added, parts())
    empty = f" It is empty in {counts['empty']:,} rows that have no usable prediction." * bool(
        counts["empty"]
    )
    return (
        f"Read {table.name} ({table.description}); {roles.describe()}.\n"
        f"Wrote {counts['rows']:,} rows to {output}, with {listed(added, 5)} added.{empty}"
    )


def _new(method: str, roles: Roles) -> Any:
    if method == "CalNet":
        from calkit.models import CalNet

        if roles.classes:
            raise InputError("Cal-Net is for two classes. Use temperature or vector-scaling.")
        return CalNet(random_state=0)
    kind = {"input": "score" if roles.logits else "probability"}
    calibrator = getattr(
        calibrators, "Temperature" if roles.classes and method == "AutoCalibrator" else method
    )()
    if roles.classes and not isinstance(
        calibrator, calibrators.Temperature | calibrators.VectorScaling
    ):
        calibrator = calibrators.OneVsRest(calibrator)
    return calibrator.set_params(**kind) if hasattr(calibrator, "input") else calibrator


def _inputs(rows: Rows) -> Any:
    return rows.predictions if rows.features is None else rows.features


def _without_new_gaps(calibrator: Any, inputs: Any) -> Any:
    """Fill the gaps of a fold that holds all of the file's, which its network would refuse."""
    if isinstance(inputs, np.ndarray) or calibrator.encoding_.takes_missing:
        return inputs
    means = dict(zip(calibrator.encoding_.numbers, calibrator.encoding_.means, strict=True))
    columns = [
        np.nan_to_num(column.to_numpy(), nan=means[at]) if at in means else column.fill_null("")
        for at, column in enumerate(inputs.columns)
    ]
    return pa.table(columns, inputs.column_names)


def _dealt_counts(rows: Rows) -> tuple[Rows, Array]:
    """Share each row's count among the folds, as its cases would have been."""
    assert rows.weights is not None
    pieces = np.maximum(rows.weights.round(), 1).clip(max=2**53).astype(np.int64)
    dealt = np.random.default_rng(0).multinomial(pieces, [1 / _FOLDS] * _FOLDS)
    source, folds = dealt.nonzero()
    weights = dealt[source, folds] * (rows.weights / pieces)[source]
    return replace(rows.take(source), weights=weights), folds


def _folds(rows: Rows) -> Array:
    """Deal each outcome's rows, or whole clusters, evenly into folds."""
    units = (
        np.arange(len(rows.y))
        if rows.clusters is None
        else np.unique(rows.clusters, return_inverse=True)[1]
    )
    labels = np.zeros(units.max() + 1, dtype=np.int64)
    np.maximum.at(labels, units, rows.y)
    if len(labels) < _FOLDS or np.count_nonzero(np.bincount(rows.y) > 1) < 2:
        raise InputError(
            f"There are too few rows to hold any out: a fit needs {_FOLDS}, with two of each "
            "outcome."
        )
    shuffled = np.random.default_rng(0).permutation(len(labels))
    return np.asarray(
        (np.argsort(shuffled[np.argsort(labels[shuffled], kind="stable")]) % _FOLDS)[units]
    )


def _roles_for(calibrator: Any, table: Table, probs: tuple[str, ...]) -> tuple[Roles, set[str]]:
    """Find the columns that a calibrator takes, and those of its features that are text."""
    while isinstance(calibrator, calibrators.CalibratedModel):
        calibrator = getattr(calibrator.estimator_, "estimator", calibrator.estimator_)
    encoding, classes = (
        getattr(calibrator, "encoding_", None),
        [plain_label(str(c)) for c in calibrator.classes_],
    )
    if encoding is not None and (
        len(encoding.names) > 1 or hasattr(calibrator, "feature_names_in_")
    ):
        names = probs or tuple(getattr(calibrator, "feature_names_in_", ()))
        if len(names) != len(encoding.names):
            raise InputError(
                f"The network takes {len(encoding.names)} columns. Name each with --prob, in order."
            )
        if probs and hasattr(calibrator, "feature_names_in_"):
            raise InputError(
                f"The network finds its columns by name: {listed(calibrator.feature_names_in_)}. "
                "Leave --prob out."
            )
        return Roles(features=names), {names[at] for at in encoding.texts}
    if encoding is not None:
        logits = encoding.log_odds_between is None
    elif hasattr(calibrator, "input"):
        logits = calibrator.input_ != "probability"
    else:  # It takes any scores, so expect what it was fitted on.
        logits = not 0 <= calibrator.score_range_[0] <= calibrator.score_range_[1] <= 1
    probs, wanted = (
        probs or tuple(prediction_columns(table, logits)),
        1 if len(classes) == 2 else len(classes),
    )
    if len(probs) != wanted:
        raise InputError(
            f"The calibrator takes {wanted} column{'s' * (wanted > 1)}, not {listed(probs)}. "
            "Choose with --prob."
        )
    if wanted == 1:
        return Roles(probs=probs, logits=logits), set()
    order = classes_named_by(probs, set(classes))
    if order is None and classes != [str(k) for k in range(wanted)]:
        raise InputError(
            f"The names {listed(probs)} must end in the calibrator's classes, {listed(classes)}."
        )
    probs = probs if order is None else tuple(probs[order.index(name)] for name in classes)
    return Roles(probs=probs, logits=logits, classes=tuple(classes)), set()
