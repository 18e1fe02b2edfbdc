import numpy as np
import pytest
from pytest import approx
from scipy.special import logit
from sklearn.naive_bayes import GaussianNB

from calkit import InputError
from calkit import calibrators as c
from calkit.plot import calibration_map
from tests.calibrators.methods import distorted, every_method, for_scores
from tests.plot.test_reliability import assert_legible, legend_texts


@every_method
@pytest.mark.parametrize(("centre", "scale"), [(-1, "linear"), (-5, "logit")])
def test_the_line_is_the_map_over_the_fitted_scores(method, centre, scale):
    p, y = distorted(3000, centre)
    fitted = method().fit(p, y)
    display = calibration_map(fitted, label="$m")
    x, values = display.lines_["$m"].get_data()
    assert (x[0], x[-1], display.ax_.get_yscale()) == (approx(p.min()), approx(p.max()), scale)
    assert values == approx(fitted.calibrate(x))
    assert_legible(display.figure_)


def test_scores_get_a_plain_axis_and_no_diagonal():
    p, y = distorted(3000, -5)
    display = calibration_map(for_scores(c.Platt).fit(logit(p), y))
    assert (display.ax_.get_xscale(), legend_texts(display)) == ("linear", ["Platt"])


def test_a_second_call_adds_the_map_inside_a_model():
    p, y = distorted()
    ax = calibration_map(c.Beta().fit(p, y)).ax_
    display = calibration_map(c.CalibratedModel(GaussianNB()).fit(p[:, None], y), ax=ax)
    assert legend_texts(display) == ["Beta", "Platt", "No change"]


def test_what_cannot_be_drawn():
    p, y = distorted()
    with pytest.raises(InputError, match="no map"):
        calibration_map(GaussianNB())
    with pytest.raises(InputError, match="cannot share an x-axis"):
        calibration_map({"p": c.Platt().fit(p, y), "z": c.Isotonic().fit(logit(p), y)})


def test_no_line_runs_out_to_a_score_of_zero():
    rng = np.random.default_rng(0)
    p = np.append(0, rng.random(2000) ** 9)
    fitted = c.Platt().fit(p, rng.random(2001) < p**0.5)
    x, y = calibration_map(fitted, scale="logit").lines_["Platt"].get_data()
    assert y[np.isfinite(x)] == approx(fitted.calibrate(x[np.isfinite(x)]))
