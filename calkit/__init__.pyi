from . import calibrators, inference, metrics, models, plot
from ._errors import InputError, ReversedScoresWarning, UndefinedMetricWarning
from .calibrators._saving import load
from .inference._estimate import Estimate
from .report._compare import Comparison, compare
from .report._evaluate import evaluate
from .report._gate import Check
from .report._report import Report

__version__: str

__all__ = [
    "Check",
    "Comparison",
    "Estimate",
    "InputError",
    "Report",
    "ReversedScoresWarning",
    "UndefinedMetricWarning",
    "calibrators",
    "compare",
    "evaluate",
    "inference",
    "load",
    "metrics",
    "models",
    "plot",
]
