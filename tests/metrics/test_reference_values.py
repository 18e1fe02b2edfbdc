"""Public data against values computed in R and scikit-learn."""

import math

import pytest

import calkit
from calkit import metrics
from tests.data import PUBLIC_COLUMNS, public_column


@pytest.mark.parametrize(("file", "column"), PUBLIC_COLUMNS)
@pytest.mark.parametrize(
    "name", ["brier", "log_loss", "auroc", "auprc", "max_f", "ece", "ace", "mce"]
)
def test_function_and_report_match_the_reference(file, column, name):
    y, p, reference = public_column(file, column)
    report = calkit.evaluate(y, p)
    assert (report.rows, report.events) == (reference["rows"], reference["events"])
    if name in reference:
        assert getattr(metrics, name)(y, p) == pytest.approx(reference[name], rel=0, abs=1e-9)
        assert report.metrics[name].value == pytest.approx(reference[name], rel=0, abs=1e-9)
    else:
        with pytest.warns(calkit.UndefinedMetricWarning, match="exactly 0 or 1"):
            assert getattr(metrics, name)(y, p) == math.inf
        assert report.to_dict()["metrics"][name]["value"] is None
