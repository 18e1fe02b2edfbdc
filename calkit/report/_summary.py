"""What a report says, in words, before it is laid out as text or HTML."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from calkit._numbers import one_in, rounded_down, significant

if TYPE_CHECKING:
    from calkit.report._report import Report

_CROWDED_BIN_SHARE = 0.9
_BIN_NAMES = {
    "uniform": "equal-width bin",
    "quantile": "equal-mass bin",
    "logit": "log-odds bin",
    "explicit": "given bin",
}


@dataclass(frozen=True)
class Line:
    """One figure, and what it means or why it is missing."""

    name: str
    value: str
    remark: str


@dataclass(frozen=True)
class Summary:
    """A title, figures under headings, and notes."""

    title: str
    sections: dict[str, list[Line]]
    notes: list[str]


def summarise(report: "Report") -> Summary:
    """Put a report into words."""

    def line(key: str, name: str, meaning: str, digits: int = 3) -> Line:
        estimate = report.metrics[key]
        return Line(name, significant(estimate.value, digits), estimate.reason or meaning)

    rate, bins = report.observed_rate, len(report.curve.counts)
    threshold = rounded_down(report.metrics["max_f_threshold"].value, report._below_threshold)
    sections = {
        "Overall": [
            _rate_line("Observed rate", rate, "the share of rows that are events"),
            _rate_line("Mean prediction", report.mean_prediction, "the share the model expects"),
            line(
                "brier",
                "Brier score",
                f"lower is better; a constant gets {significant(rate * (1 - rate), 4)}",
                digits=4,
            ),
            line("log_loss", "Log loss", "lower is better", digits=4),
        ],
        f"Calibration, in {_counted(bins, _BIN_NAMES[report.strategy])}": [
            line("ece", "ECE", "mean gap from prediction to outcome, over rows"),
            line("ace", "ACE", "mean gap, over occupied bins"),
            line("mce", "MCE", "largest gap of any bin"),
            line(
                "histogram_loss",
                "Histogram loss",
                "mean squared gap from midpoints; blind on edges",
            ),
            line("occupied_bins", "Occupied bins", f"of {bins:,}"),
        ],
        "Discrimination": [
            line("auroc", "AUROC", "1 is perfect; chance is 0.5"),
            line("auprc", "AUPRC", f"1 is perfect; chance is {significant(rate)}"),
            line("max_f", "Max F1", f"at a threshold of {threshold}"),
        ],
    }
    title = f"Calibration of {_counted(report.rows, 'row')} with {_counted(report.events, 'event')}"
    if report.weighted and report.weight_kind == "counts":
        rows, events = (significant(x.sum()) for x in (report.curve.counts, report.curve.events))
        title = f"Calibration of {rows} cases with {events} events, counted by weight"
    elif report.weighted:
        title += ", weighted"
    return Summary(title, sections, _notes(report))


def _rate_line(name: str, rate: float, meaning: str) -> Line:
    remark = f"{meaning}: {one_in(rate)}" if 1e-12 < rate < 0.01 else meaning
    return Line(name, significant(rate), remark)


def _notes(report: "Report") -> list[str]:
    counts = report.curve.counts
    if len(counts) == 1 or counts.max() < _CROWDED_BIN_SHARE * counts.sum():
        return []
    return [
        "Nearly all rows fall in one bin, so a small ECE says little. Compare the observed rate "
        "with the mean prediction, and see the diagram: report.plot()."
    ]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
