"""Temperature scaling."""

from typing import ClassVar

from calkit import _fields
from calkit._docstrings import shared_parameters
from calkit._fits.logistic import LogisticFit, fit_logistic
from calkit._tally import Tally
from calkit._types import Floats
from calkit.calibrators._sigmoid import SigmoidCalibrator
from calkit.calibrators._sql import number

_FLAT = 1e9  # Times the largest log-odds: a temperature that takes every score to 1/2.


@shared_parameters
class Temperature(SigmoidCalibrator):
    """Divide the model's log-odds z by one number: sigmoid(z / temperature) (Guo et al. 2017).

    It never moves a prediction across 1/2, so it keeps the predicted class, and cannot mend a
    wrong base rate. The fit minimises log loss; if no row is on the wrong side of 1/2, it uses
    Platt's smoothed targets to stay finite.

    Parameters
    ----------
    {input}
    {event}

    Attributes
    ----------
    temperature_ : float
        Above 1 for a model that was overconfident.
    converged_ : bool

    Examples
    --------
    >>> from calkit.calibrators import Temperature
    >>> scores, y = [0.1] * 4 + [0.9] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    >>> round(Temperature().fit(scores, y).temperature_, 6)
    2.0
    """

    temperature_: float

    _saved: ClassVar = SigmoidCalibrator._saved | {"temperature_": _fields.positive}

    def _fit_log_odds(self, tally: Tally, log_odds: Floats) -> LogisticFit:
        any_wrong = tally.events[log_odds < 0].any() or tally.nonevents[log_odds > 0].any()
        any_right = tally.events[log_odds > 0].any() or tally.nonevents[log_odds < 0].any()
        fit = fit_logistic(tally, [log_odds], smooth=not (any_wrong and any_right), intercept=False)
        # Scores that run against the labels would call for a negative temperature.
        hottest = min(_FLAT * float(abs(log_odds[[0, -1]]).max()), 1.7e308) or 1.0
        self.temperature_ = min(1 / fit.slopes[0], hottest) if fit.slopes[0] > 0 else hottest
        return fit

    def _formula(self, log_odds: Floats) -> Floats:
        return log_odds / self.temperature_

    def _formula_sql(self, log_odds: str) -> str:
        return f"{log_odds} / {number(self.temperature_)}"
