"""A figure and what is known about it."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Estimate:
    """One figure of a report.

    Attributes
    ----------
    value : float
        NaN where the data leaves the statistic undefined.
    low, high : float or None
        The limits of its interval, or None where it has none.
    reason : str or None
        Why the value is undefined or infinite.
    """

    value: float
    low: float | None = None
    high: float | None = None
    _: KW_ONLY
    reason: str | None = None

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, specification: str) -> str:
        return format(self.value, specification) if specification else str(self)
