"""What a comparison says, in words."""

from typing import TYPE_CHECKING, Any

from calkit._numbers import significant
from calkit.inference import Estimate
from calkit.report._summary import describe_rows, marked_interval, rough_note
from calkit.report._views import Summary, Table
from calkit.report._words import NAMES, cell_names, one_line, percent

if TYPE_CHECKING:
    from calkit.report._compare import Comparison

# The sign of a change for the better. Other figures have no better direction.
_BETTER = {"log_loss": -1, "brier": -1, "auroc": 1, "auprc": 1, "oe": 0, "slope": 0}


def summarise(comparison: "Comparison") -> Summary:
    """Hold each model against the first."""
    (base, first), *others = comparison.reports.items()
    shown = ("log_loss", "brier", "auroc", "oe", "slope")
    models = [
        [
            cell_names(comparison.reports)[name],
            *(significant(report.metrics[key].value) for key in shown),
            report.status,
        ]
        for name, report in comparison.reports.items()
    ]
    tables = [Table(["Model", *(NAMES[key] for key in shown), ""], models)]
    tables += [_differences(comparison, name, base) for name, _ in others]
    level = 1 - (1 - first.confidence) / len(others)
    verdict = " ".join(
        _sentence(comparison._difference(name, base, level), name, base) for name, _ in others
    )
    title = f"Comparison of {len(models)} models on {describe_rows(first)}"
    return Summary(title, verdict, tables, rough_note(tables))


def _sentence(differences: dict[str, Estimate], name: Any, base: Any) -> str:
    """Judge by log loss, which sees errors in small risks, unless it is infinite."""
    key = "brier" if differences["log_loss"].reason else "log_loss"
    change, score = differences[key], NAMES[key].replace("Log", "log")
    new, old = one_line(name), one_line(base)
    if change.low is None:
        return f'"{new}" and "{old}" cannot be compared: {change.note}.'
    if not change.excludes(0):
        return f'"{new}" and "{old}" cannot be told apart by {score}.'
    return f'"{new}" is {"better" if change.value < 0 else "worse"} than "{old}" by {score}.'


def _differences(comparison: "Comparison", name: Any, base: Any) -> Table:
    differences, rows = comparison.difference(name, base), []
    for key, better in _BETTER.items():
        change = differences[key]
        remark = change.reason or (change.note if change.low is None else None) or ""
        if better and change.excludes(0):
            remark = "better" if better * change.value > 0 else "worse"
        rows.append([NAMES[key], significant(change.value), marked_interval(change), remark])
    names = cell_names(comparison.reports)
    level = percent(comparison.reports[base].confidence)
    return Table([f"{names[name]} - {names[base]}", "Difference", f"{level} interval", ""], rows)
