"""How sure a figure is: any one part of a report, without the rest.

Each function takes the arguments of `calkit.evaluate` that bear on it, and gives the same result.
"""

from calkit.inference._alone import curve, estimate, ranges, resample, significance
from calkit.inference._estimate import Estimate
from calkit.inference._ranges import Range
from calkit.inference._tests import Significance
from calkit.metrics._curve import Curve

__all__ = [
    "Curve",
    "Estimate",
    "Range",
    "Significance",
    "curve",
    "estimate",
    "ranges",
    "resample",
    "significance",
]
