"""Findings across subgroups, corrected for their number."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from calkit.inference import Estimate
from calkit.report._verdict import Status, verdict_of
from calkit.report._words import counted, one_line

if TYPE_CHECKING:
    from calkit.report._report import Report

_MOST_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class GroupSummary:
    """One line of `Report.group_table`. Its intervals and status allow for the number of groups.

    Attributes
    ----------
    rows, events : int
    oe, slope, auroc : Estimate
    status, verdict : str
        As in a `Report`.
    """

    rows: int
    events: int
    oe: Estimate
    slope: Estimate
    auroc: Estimate
    status: Status
    verdict: str


def table_of(groups: Mapping[Any, "Report"], confidence: float) -> dict[Any, GroupSummary]:
    """Judge each group again, at Bonferroni's level."""
    level, table = 1 - (1 - confidence) / max(len(groups), 1), {}
    for name, report in groups.items():
        status, verdict = verdict_of(report._evidence, level)
        figures = report._evidence.at(level)
        table[name] = GroupSummary(
            rows=report.rows, events=report.events, status=status, verdict=verdict, **figures
        )
    return table


def sentence_of(table: Mapping[Any, GroupSummary]) -> str:
    """Name the groups that are miscalibrated."""
    names = [one_line(name) for name, line in table.items() if line.status == "miscalibrated"]
    groups = counted(len(table), "group")
    if not names:
        unknown = sum(line.status == "inconclusive" for line in table.values())
        doubt = f", but {unknown:,} cannot be judged yet" if unknown else ""
        return f"Of {groups}, none is clearly miscalibrated{doubt}."
    listed = ", ".join(names[:_MOST_NAMED]) + " and others" * (len(names) > _MOST_NAMED)
    return (
        f"Of {groups}, {len(names):,} {'is' if len(names) == 1 else 'are'} miscalibrated: {listed}."
    )
