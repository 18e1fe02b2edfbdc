"""Numbers and curves that score binary predictions.

Every function takes the outcomes, then the predictions, and by keyword `sample_weight` and
`pos_label`. Bad input raises `calkit.InputError`.
"""

from calkit.metrics._binned import ace, ece, histogram_loss, mce, occupied_bins
from calkit.metrics._losses import brier, log_loss
from calkit.metrics._ranking import auprc, auroc, max_f, max_f_threshold
from calkit.metrics._reliability import ReliabilityCurve, reliability_curve

__all__ = [
    "ReliabilityCurve",
    "ace",
    "auprc",
    "auroc",
    "brier",
    "ece",
    "histogram_loss",
    "log_loss",
    "max_f",
    "max_f_threshold",
    "mce",
    "occupied_bins",
    "reliability_curve",
]
