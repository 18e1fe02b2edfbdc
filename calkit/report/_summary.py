"""What a report says, in words, before it is laid out as text or HTML."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from calkit._numbers import one_in, rounded_down, significant
from calkit.inference import Estimate
from calkit.report._views import Summary, Table
from calkit.report._words import NAMES, amount, certainty_of, counted, interval, one_line, percent

if TYPE_CHECKING:
    from calkit.report._report import Report

_CROWDED_BIN_SHARE = 0.9
_MOST_GROUPS_SHOWN, _LONGEST_RANGE = 40, 14
_BIN_NAMES = {
    "uniform": "equal-width",
    "quantile": "equal-mass",
    "logit": "log-odds",
    "explicit": "given",
}
_TEST_NAMES = {"spiegelhalter": "Spiegelhalter", "kuiper": "Kuiper", "ks": "Kolmogorov-Smirnov"}
_ROUGH = "* Rough: in simulation, such intervals missed their level."


def summarise(report: "Report") -> Summary:
    """Put a report into words."""
    parts = (
        _calibration,
        _ranges,
        *[_groups] * bool(report.groups),
        _errors,
        _scores,
        _discrimination,
        _tests,
    )
    tables = [part(report) for part in parts]
    return Summary(
        f"Calibration of {describe_rows(report)}", report.verdict, tables, _notes(report, tables)
    )


def describe_rows(report: "Report") -> str:
    """Say how many rows and events there were, and how they were sampled."""
    text = f"{counted(report.rows, 'row')} with {counted(report.events, 'event')}"
    if report.weighted and report.weight_kind == "counts":
        rows, events = (significant(x.sum()) for x in (report.curve.counts, report.curve.events))
        text = f"{rows} cases with {events} events, counted by weight"
    elif report.weighted:
        text += ", weighted"
    return text if report.clusters is None else f"{text}, in {counted(report.clusters, 'cluster')}"


def marked_interval(estimate: Estimate, digits: int = 3) -> str:
    """Write an interval, with a star if it is rough."""
    return interval(estimate, digits) + " *" * bool(estimate.note and estimate.low is not None)


def rough_note(tables: Iterable[Table]) -> list[str]:
    """Explain the star, if a table has one."""
    return [_ROUGH] * any(
        cell.endswith(" *") for table in tables for row in table.rows for cell in row[1:]
    )


def _header(report: "Report", title: str, *more: str) -> list[str]:
    return [title, "Value", f"{percent(report.confidence)} interval", *more, ""]


def _line(report: "Report", key: str, meaning: str, digits: int = 3) -> list[str]:
    estimate = report.metrics[key]
    withheld = estimate.note if estimate.low is None else None
    value = significant(estimate.value, digits)
    return [
        NAMES[key],
        value,
        marked_interval(estimate, digits),
        estimate.reason or "; ".join(filter(None, (meaning, withheld))),
    ]


def _calibration(report: "Report") -> Table:
    rates = {"Observed rate": report.observed_rate, "Mean prediction": report.mean_prediction}
    rows = [
        [name, significant(r), "", one_in(r) if 1e-12 < r < 0.01 else ""]
        for name, r in rates.items()
    ]
    rows += [
        _line(report, "oe", "above 1: underestimated"),
        _line(report, "intercept", "above 0: underestimated"),
        _line(report, "slope", "below 1: too extreme"),
    ]
    return Table(_header(report, "Calibration"), rows)


def _ranges(report: "Report") -> Table:
    rows = []
    for each in report.ranges:
        low, high = (f"{100 * p:.10f}".rstrip("0").rstrip(".") for p in (each.low, each.high))
        name = f"{low} to {high}%"
        if len(name) > _LONGEST_RANGE and len(report.ranges) > 1:
            ends = {id(report.ranges[0]): f"under {high}%", id(report.ranges[-1]): f"from {low}%"}
            name = ends.get(id(each), name)
        digits = 3 if 0.5 < each.oe.value < 2 else 2
        ratio = significant(each.oe.value, digits) + "'" * (each.outcome != "events")
        fault = "too low" if each.observed > each.expected else "too high"
        remark = fault if each.flagged else "(too few)" * each.too_few
        counts = map(amount, (each.rows, each.observed, each.expected))
        rows.append([certainty_of(each) or name, *counts, ratio, interval(each.oe, digits), remark])
    return Table(["By prediction", "Rows", "Events", "Expected", "O:E", "Interval", ""], rows)


def _groups(report: "Report") -> Table:
    def both(estimate: Estimate) -> str:
        ends = marked_interval(estimate, 2)
        return significant(estimate.value, 2) + f" ({ends.replace(' to ', ', ')})" * bool(ends)

    lines = list(report.group_table.items())
    if len(lines) > _MOST_GROUPS_SHOWN:
        lines.sort(key=lambda line: (line[1].status != "miscalibrated", -line[1].events))
    rows = [
        [
            one_line(name),
            f"{line.events:,}",
            both(line.oe),
            both(line.slope),
            line.status.replace("slightly miscalibrated", "slightly off"),
        ]
        for name, line in lines[:_MOST_GROUPS_SHOWN]
    ]
    return Table(["By group", "Events", "O:E", "Slope", ""], rows)


def _errors(report: "Report") -> Table:
    bins = len(report.curve.counts)
    meanings = {
        "ece": f"mean gap, in {counted(bins, f'{_BIN_NAMES[report.strategy]} bin')}",
        "ace": "mean gap over occupied bins",
        "mce": "largest gap of any bin",
        "debiased_ece": "root mean square gap, less chance",
        "smooth_ece": "mean gap, with a kernel for bins",
        "ici": "mean gap to a lowess curve",
        "e50": "its median",
        "e90": "its 0.9 quantile",
        "emax": "its maximum",
        "histogram_loss": "from midpoints; blind on edges",
        "occupied_bins": f"of {bins:,}",
    }
    rows = []
    for key, meaning in meanings.items():
        estimate = report.metrics[key]
        floor = "" if estimate.noise_floor is None else significant(estimate.noise_floor, 2)
        rows.append([NAMES[key], significant(estimate.value), floor, meaning])
    return Table(["Calibration error", "Value", "If perfect", ""], rows)


def _scores(report: "Report") -> Table:
    rows = []
    for key, prefix in (("brier", ""), ("log_loss", "log_loss_")):
        *cells, remark = _line(report, key, "", 4)
        parts = [significant(report.metrics[prefix + part].value) for part in ("mcb", "dsc", "unc")]
        rows.append([*cells, *parts, remark])
    return Table(_header(report, "Score", "= MCB", "- DSC", "+ UNC"), rows)


def _discrimination(report: "Report") -> Table:
    threshold = rounded_down(report.metrics["max_f_threshold"].value, report._below_threshold)
    rows = [
        _line(report, "auroc", "chance is 0.5"),
        _line(report, "auprc", f"chance is {significant(report.observed_rate)}"),
        _line(report, "max_f", f"at a threshold of {threshold}"),
    ]
    return Table(_header(report, "Discrimination"), rows)


def _tests(report: "Report") -> Table:
    def p_value(p: float) -> str:
        return "< 1e-300" if p == 0 else "" if math.isnan(p) else significant(p, 2)

    rows = [
        [
            _TEST_NAMES[name],
            significant(test.statistic),
            p_value(test.p_value),
            test.reason or test.note or "",
        ]
        for name, test in report.tests.items()
    ]
    return Table(["Test of calibration", "Statistic", "p-value", ""], rows)


def _notes(report: "Report", tables: list[Table]) -> list[str]:
    notes = rough_note(tables)
    if any(each.outcome != "events" for each in report.ranges):
        notes.append("' From 50% up, O:E is that of the non-events.")
    if len(report.groups) > _MOST_GROUPS_SHOWN:
        notes.append(f"{_MOST_GROUPS_SHOWN} groups are shown. All are in report.group_table.")
    if report.certain:
        notes.append(
            f"Predictions of exactly 0 or 1 are left out of the intercept and slope: "
            f"{amount(report.certain)} rows, {amount(report.certain_and_wrong)} of them wrong."
        )
    counts = report.curve.counts
    if len(counts) > 1 and counts.max() >= _CROWDED_BIN_SHARE * counts.sum():
        notes.append("Nearly all rows fall in one bin, so a small ECE says little.")
    return notes
