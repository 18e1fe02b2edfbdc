import matplotlib.pyplot as plt
import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as sk

from calkit import InputError, plot
from tests.data import calibrated, rare_events


@pytest.mark.parametrize(("rows", "tolerance"), [(200, 1e-12), (300_000, 1e-3)])
def test_the_drawn_areas_are_the_metrics(rows, tolerance):
    y, p = calibrated(rows)
    scores, weights = (10 * p - 5).round(1 if rows < 1000 else 9), 1 + p
    options = {"sample_weight": weights, "label": "m"}
    x, height = plot.roc_curve(y, scores, **options).lines_["m"].get_data()
    assert (x[0], height[0], x[-1], height[-1]) == (0, 0, 1, 1)
    assert len(x) < 4100
    expected = sk.roc_auc_score(y, scores, sample_weight=weights)
    assert np.trapezoid(height, x) == approx(expected, abs=tolerance)

    line = plot.precision_recall_curve(y, scores, **options).lines_["m"]
    x, height = line.get_path().vertices.T  # The steps as drawn.
    expected = sk.average_precision_score(y, scores, sample_weight=weights)
    assert np.trapezoid(height, x) == approx(expected, abs=tolerance)


def test_precision_is_logarithmic_only_for_rare_events():
    assert plot.precision_recall_curve(*calibrated(500)).ax_.get_yscale() == "linear"
    y, p = rare_events("calibrated")
    ax = plot.precision_recall_curve(y, p).ax_
    assert ax.get_yscale() == "log"
    assert ax.get_ylim()[0] < y.mean()


@pytest.mark.parametrize("draw", [plot.roc_curve, plot.precision_recall_curve])
def test_a_second_call_adds_a_model(draw):
    y, p = calibrated(500)
    first = draw(y, p, label="_a$")
    second = draw(y, {"b": -p}, ax=first.ax_)
    second.figure_.canvas.draw()
    names = [text.get_text().split()[0] for text in first.ax_.get_legend().get_texts()]
    assert names == ["_a$", "b", "Chance"]
    assert first.lines_["_a$"].get_color() != second.lines_["b"].get_color()


@pytest.mark.parametrize("draw", [plot.roc_curve, plot.precision_recall_curve])
def test_no_events_no_curve(draw):
    with pytest.raises(InputError, match="there are no events"):
        draw([0, 0], [0.1, 0.2])


def test_the_users_own_lines_stay_in_the_legend():
    ax = plt.subplots()[1]
    ax.plot([0.2], [0.8], "o", label="Clinician")
    plot.roc_curve([0, 1], [0.2, 0.7], ax=ax)
    assert ax.get_legend().get_texts()[0].get_text() == "Clinician"
