"""What a metric's function does when the data leaves it undefined."""

from collections.abc import Callable

from calkit._errors import UndefinedError, UndefinedMetricWarning, warn


def value_or_warning(name: str, statistic: Callable[[], float]) -> float:
    """Return the statistic, or warn at the user's call and return its stand-in."""
    try:
        return statistic()
    except UndefinedError as error:
        message = f"{name} is {error.value}: {error.reason}."
        warn(message, UndefinedMetricWarning)
        return error.value
