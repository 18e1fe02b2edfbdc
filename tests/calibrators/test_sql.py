import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pytest
from hypothesis import given, settings
from pytest import approx
from scipy.special import logit

from calkit import InputError
from calkit import calibrators as c
from tests.calibrators.methods import POST_HOC, any_sample, distorted, every_method, for_scores
from tests.data import samples

every_engine = pytest.mark.parametrize("engine", [sqlite3, duckdb], ids=["SQLite", "DuckDB"])


def served(engine, calibrator, scores, column="p", kind="DOUBLE"):
    quoted = '"' + column.replace('"', '""') + '"'
    with closing(engine.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t (position INTEGER, {quoted} {kind})")
        rows = [value for row in enumerate(scores) for value in row]
        database.execute("INSERT INTO t VALUES " + ", ".join(["(?, ?)"] * len(scores)), rows)
        query = f"SELECT {calibrator.to_sql(column)} FROM t ORDER BY position"
        return [value for (value,) in database.execute(query).fetchall()]


def assert_same(engine, calibrator, scores):
    scores = np.asarray(scores, dtype=float).tolist()
    assert served(engine, calibrator, scores) == approx(calibrator.calibrate(scores), abs=1e-12)


@every_engine
@every_method
@pytest.mark.parametrize("centre", [-1, -6])
def test_sql_equals_calibrate(engine, method, centre):
    p, y = distorted(3000, centre)
    on_probabilities, on_scores = method().fit(p, y), for_scores(method).fit(logit(p), y)
    cuts = np.clip(getattr(on_probabilities, "cuts_", p)[:50], 0, 1)
    assert_same(engine, on_probabilities, [*p[:100], *cuts, *np.nextafter(cuts, 0), 0, 1e-300, 1])
    assert_same(engine, on_scores, [*logit(p[:100]), -1e300, -800, 0, 800, 1e300])


@any_sample
@every_engine
@settings(max_examples=8)
@given(samples(both_classes=True))
def test_sql_equals_calibrate_on_any_sample(engine, sample):
    y, p, w = sample
    p = np.where(p < 1e-280, 0, p)
    for calibrator in (*(method() for method in POST_HOC), c.Isotonic(variant="centred")):
        assert_same(engine, calibrator.fit(p, y, w), [*p, *p / 2])


@every_engine
@every_method
def test_null_stays_null_under_any_column_name(engine, method):
    fitted = method().fit(*distorted(100))
    result = served(engine, fitted, [None, 0.5, float("inf")], 'risk"; DROP TABLE t; -- é')
    assert result == [None, approx(fitted.calibrate([0.5])[0]), None]


@every_engine
def test_integer_columns_and_invalid_probabilities(engine):
    points = c.Isotonic().fit([300, 500, 700, 850], [0, 1, 0, 1])
    assert served(engine, points, [400], kind="INTEGER") == approx(points.calibrate([400]))
    assert served(engine, c.Platt().fit(*distorted(100)), [-0.1, 1.1]) == [None, None]


def test_a_bad_column_name_is_refused():
    with pytest.raises(InputError, match="column is ''"):
        c.Platt().fit(*distorted(100)).to_sql("")
