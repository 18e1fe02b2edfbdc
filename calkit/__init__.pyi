from . import calibrators, metrics, models, plot
from ._errors import InputError, ReversedScoresWarning, UndefinedMetricWarning
from .calibrators._saving import load
from .inference._estimate import Estimate
from .report._evaluate import evaluate
from .report._report import Report

__version__: str

__all__ = [
    "Estimate",
    "InputError",
    "Report",
    "ReversedScoresWarning",
    "UndefinedMetricWarning",
    "calibrators",
    "evaluate",
    "load",
    "metrics",
    "models",
    "plot",
]
