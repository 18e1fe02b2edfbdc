from ._calnet import CalNet
from ._head import CalNetHead, CalNetOutput
from ._losses import (
    CalNetLoss,
    CalNetLosses,
    balanced_loss,
    cross_entropy_loss,
    histogram_loss,
    t_test_loss,
)

__all__ = [
    "CalNet",
    "CalNetHead",
    "CalNetLoss",
    "CalNetLosses",
    "CalNetOutput",
    "balanced_loss",
    "cross_entropy_loss",
    "histogram_loss",
    "t_test_loss",
]
