"""Numbers as people read them."""

import math
from decimal import ROUND_FLOOR, Context, Decimal

_SCALES = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"))


def significant(value: float, digits: int = 3) -> str:
    """Write `digits` significant digits, and never round to 0 or 1 what is not."""
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinite"
    if value == round(value) and abs(value) < 1e15:
        return f"{value + 0:,.0f}"  # Never "-0".
    while float(f"{value:.{digits}g}") == 1:
        digits += 1
    exponent = int(f"{value:.{digits - 1}e}".partition("e")[2])
    if not -4 <= exponent < 15:
        return f"{value:.{digits - 1}e}"
    return f"{value:,.{max(digits - 1 - exponent, 0)}f}"


def rounded_down(value: float, above: float) -> str:
    """Write a short number from `above`, exclusive, up to `value`: a threshold that acts alike."""
    for digits in range(3, 18):
        short = float(Context(digits, ROUND_FLOOR).plus(Decimal(repr(value))))
        if short > above:
            return f"{short:.{digits}g}"
    return repr(value)


def one_in(probability: float, separator: str = " ") -> str:
    """Write a small probability as "1 in 10,000", to three significant digits."""
    return f"1 in{separator}{_in_words(round(float(f'{1 / probability:.3g}')))}"


def _in_words(count: int) -> str:
    for size, word in _SCALES:
        if count >= size:
            return f"{count / size:g} {word}"
    return f"{count:,}"
