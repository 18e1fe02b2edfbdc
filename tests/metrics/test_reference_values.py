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


TOLERANCES = {
    1e-9: ["mcb", "dsc", "unc"],
    1e-6: [
        *("intercept", "slope", "joint_intercept", "intercept_se", "slope_se", "auroc_se"),
        *("spiegelhalter_z", "kuiper", "ks", "spiegelhalter_p", "kuiper_p", "ks_p"),
    ],
    1e-4: ["smooth_ece"],
    1e-3: ["ici", "e50", "e90", "emax"],
}


@pytest.mark.parametrize(("file", "column"), PUBLIC_COLUMNS)
def test_the_diagnostics_match_the_reference(file, column):
    y, p, reference = public_column(file, column)
    report = calkit.evaluate(y, p)
    found = {name: estimate.value for name, estimate in report.metrics.items()}
    found |= {f"{name}_se": estimate.standard_error for name, estimate in report.metrics.items()}
    for name, test in report.tests.items():
        found |= {name: test.statistic, f"{name}_z": test.statistic, f"{name}_p": test.p_value}
    for tolerance, names in TOLERANCES.items():
        for name in reference.keys() & names:
            close = (
                {"rel": tolerance, "abs": 0}
                if name.endswith("_p")
                else {"rel": 0, "abs": tolerance}
            )
            assert found[name] == pytest.approx(reference[name], **close), name
    assert report.verdict.split()[0] in str(report)
