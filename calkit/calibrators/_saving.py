"""Calibrators as JSON. A file is data alone: it can only fill in one of calkit's own classes."""

import importlib
import json
import os
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.frozen import FrozenEstimator

import calkit
from calkit._atomic import write_atomically
from calkit._errors import InputError
from calkit.calibrators import _fields

if TYPE_CHECKING:
    from calkit.calibrators._base import Calibrator

FORMAT, FORMAT_VERSION = "calkit.calibrator", 1

_SNIFFED_BYTES = 4096
# Settings that may be objects, which JSON cannot hold and predictions do not depend on.
_FIT_ONLY = {"cv", "random_state"}


def save(calibrator: "Calibrator", path: str | os.PathLike[str]) -> None:
    """Write a fitted calibrator."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "calkit": calkit.__version__}
    document = header | _describe(calibrator)
    write_atomically(path, json.dumps(document, indent=1, allow_nan=False) + "\n")


def load(path: str | os.PathLike[str]) -> "Calibrator":
    """Read a calibrator that its `save` method wrote.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    Calibrator
        It gives the same predictions, to the bit.

    Raises
    ------
    InputError
        If the file is cut off, damaged, not a calibrator, or from a newer calkit.

    Examples
    --------
    >>> import calkit, pathlib, tempfile
    >>> from calkit.calibrators import Platt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "platt.json")
    ...     Platt().fit([0.2, 0.8], [0, 1]).save(path)
    ...     calkit.load(path)
    Platt()
    """
    name = os.fspath(path)
    document = _read_json(name)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{name} is not a calkit calibrator. Load a file written by .save().")
    version = document.get("format_version")
    if type(version) is int and version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, from a newer calkit; this one "
            f"({calkit.__version__}) reads up to {FORMAT_VERSION}. Upgrade calkit."
        )
    try:
        if type(version) is not int or version < 1:
            raise ValueError('"format_version" should be a whole number from 1')
        return fitted_calibrator(document)
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{name} cannot be loaded: {str(error).rstrip('.')}. It was edited or damaged, or "
            "needs a newer calkit."
        ) from None


def is_savable(estimator: object) -> bool:
    """Say whether an estimator, frozen or not, is exactly one of calkit's classes."""
    inner = estimator.estimator if isinstance(estimator, FrozenEstimator) else estimator
    return _own_class(type(inner).__name__) is type(inner)


def fitted_calibrator(entry: Any) -> "Calibrator":
    """Read a calibrator that must come with its fit."""
    calibrator = _build(entry)
    if not calibrator.__sklearn_is_fitted__():
        raise ValueError('"fitted" is missing')
    return calibrator


def _own_class(name: object) -> "type[Calibrator] | None":
    package = importlib.import_module("calkit.models" if name == "CalNet" else "calkit.calibrators")
    return getattr(package, str(name)) if name in package.__all__ and name != "Calibrator" else None


def _describe(calibrator: Any) -> dict[str, Any]:
    if isinstance(calibrator, FrozenEstimator):
        return _describe(calibrator.estimator) | {"frozen": True}
    if not is_savable(calibrator):
        raise InputError(
            f"Only calkit's own classes can be saved as JSON, and {type(calibrator).__name__} is "
            "not one. Use joblib or skops for it."
        )
    settings = {
        name: str(value) if name == "device" else _as_json(value, name)
        for name, value in calibrator.get_params(deep=False).items()
        if name not in _FIT_ONLY or value is None or np.isscalar(value)
    }
    entry = {"class": type(calibrator).__name__, "parameters": settings}
    if calibrator.__sklearn_is_fitted__():
        entry["fitted"] = {
            name.strip("_"): _as_json(getattr(calibrator, name), name) for name in calibrator._saved
        }
    return entry


def _as_json(value: Any, name: str) -> object:
    if hasattr(value, "get_params"):
        return _describe(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {key: _as_json(entry, name) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_json(entry, name) for entry in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(f"{name} holds {value!r}, which JSON cannot. Use numbers or text, and refit.")


def _read_json(name: str) -> object:
    with Path(name).expanduser().open("rb") as stream:
        start = stream.read(_SNIFFED_BYTES)
        if not start.strip():
            raise InputError(f"{name} is empty. Save the calibrator again.")
        if not start.lstrip(b"\xef\xbb\xbf\xfe\xff\0 \t\r\n").startswith(b"{"):
            return None  # It may be a large file of some other kind.
        content = start + stream.read()
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)  # Detects UTF-16 and BOMs.
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{name} is cut off or is not valid JSON ({error}). Copy or save it again."
        ) from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError("a key appears twice")
    return entries


def _build(entry: Any) -> "Calibrator":
    _fields.require(isinstance(entry, dict), "a calibrator")
    kind = _own_class(entry.get("class"))
    if kind is None:
        raise ValueError(f"this calkit has no calibrator called {entry.get('class')!r}")
    settings = entry.get("parameters")
    if not isinstance(settings, dict):
        raise ValueError('"parameters" is missing')
    try:
        calibrator = kind(**{name: _setting(value) for name, value in settings.items()})
    except TypeError as error:
        raise ValueError(f"its parameters do not suit {kind.__name__} ({error})") from None
    if missing := set(calibrator.get_params(deep=False)) - set(settings) - _FIT_ONLY:
        raise ValueError(f'the parameter "{min(missing)}" is missing')
    if "fitted" in entry:
        _fill(calibrator, entry["fitted"])
    return calibrator


def _setting(value: object) -> object:
    if not (isinstance(value, dict) and "class" in value):
        return value
    return FrozenEstimator(fitted_calibrator(value)) if value.get("frozen") else _build(value)


def _fill(calibrator: "Calibrator", fitted: Any) -> None:
    for attribute, read in calibrator._saved.items():
        key = attribute.strip("_")
        if not isinstance(fitted, dict) or key not in fitted:
            raise ValueError(f'"{key}" is missing')
        try:
            setattr(calibrator, attribute, read(fitted[key]))
        except ValueError as error:
            raise ValueError(f'"{key}": {error}') from None
    calibrator._check_loaded()
