from . import metrics, plot
from ._errors import InputError, UndefinedMetricWarning
from .inference._estimate import Estimate
from .report._evaluate import evaluate
from .report._report import Report

__version__: str

__all__ = [
    "Estimate",
    "InputError",
    "Report",
    "UndefinedMetricWarning",
    "evaluate",
    "metrics",
    "plot",
]
