"""Reports as strict JSON data."""

import math
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from calkit.report._report import Report

FORMAT_VERSION = 1


def report_as_data(report: "Report") -> dict[str, Any]:
    """Return every public attribute. Groups are a list, since their names need not be text."""
    apart = ("curve", "strategy", "groups", "group_table")
    public = {k: v for k, v in vars(report).items() if k[0] != "_" and k not in apart}
    return {
        "format_version": FORMAT_VERSION,
        **as_data(public),
        "curve": {"strategy": report.strategy, **as_data(report.curve)},
        "groups": [
            {"name": as_data(name), **as_data(line), "report": report.groups[name].to_dict()}
            for name, line in report.group_table.items()
        ],
    }


def as_data(value: Any) -> Any:
    """Convert a result, with None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if is_dataclass(value):
        value = vars(value)
    if hasattr(value, "items"):
        return {key: as_data(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)
