import json
import os
import pickle
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import calkit
from calkit import InputError
from calkit import calibrators as c
from tests.calibrators.methods import distorted, every_method

# Files written by each released format. They are never regenerated.
SAVED = Path(__file__).parent / "saved"
EXPECTED = json.loads((SAVED / "expected.json").read_text())
P, Y = distorted(300)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calibrator.json"


@pytest.mark.parametrize("name", EXPECTED)
def test_files_of_earlier_releases_still_open(name):
    calibrator, expected = calkit.load(SAVED / name), EXPECTED[name]
    assert calibrator.calibrate(expected["X"]) == approx(np.array(expected["calibrated"]), 1e-12)


def test_every_class_has_such_a_file():
    saved = {type(calkit.load(SAVED / name)).__name__ for name in EXPECTED}
    assert saved >= {*c.__all__, "CalNet"} - {"Calibrator"}


@every_method
def test_a_loaded_calibrator_is_the_same(method, path):
    fitted = method(pos_label="défaut").fit(P, np.array(["ok", "défaut"])[Y])
    fitted.save(path)
    loaded = calkit.load(path)
    assert loaded.get_params() == fitted.get_params()
    assert vars(loaded).keys() == vars(fitted).keys()
    assert loaded.predict_proba(P).tolist() == fitted.predict_proba(P).tolist()
    assert loaded.predict(P).tolist() == fitted.predict(P).tolist()
    assert loaded.to_sql("p") == fitted.to_sql("p")


def test_a_model_of_calkits_own_parts_is_saved(path):
    fitted = c.CalibratedModel(FrozenEstimator(c.Platt().fit(P, Y)), c.Isotonic()).fit(P, Y)
    fitted.save(path)
    assert calkit.load(path).calibrate(P).tolist() == fitted.calibrate(P).tolist()


def test_what_cannot_be_saved_says_so_and_writes_nothing(path):
    with pytest.raises(InputError, match=r"GaussianNB.*\.calibrator_\.save"):
        c.CalibratedModel(GaussianNB()).fit(P[:, None], Y).save(path)
    with pytest.raises(InputError, match="Only calkit's own classes"):
        type("Platt", (c.Platt,), {})().fit(P, Y).save(path)
    with pytest.raises(NotFittedError):
        c.Platt().save(path)
    assert list(path.parent.iterdir()) == []


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*calibrator\.json"):
        c.Platt().fit(P, Y).save(path)
    assert (list(path.parent.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor(encoding, path):
    path.write_text((SAVED / "v1-Platt.json").read_text(), encoding, newline="\r\n")
    assert calkit.load(path).slope_ == calkit.load(SAVED / "v1-Platt.json").slope_


def test_a_file_cut_off_anywhere(path):
    whole = (SAVED / "v1-Platt.json").read_bytes().rstrip()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"cut off|empty"):
            calkit.load(path)


@pytest.mark.parametrize("content", [pickle.dumps(c.Platt()), b"[1]", b'{"rows": 3}', b"y,p\n"])
def test_a_foreign_file(content, path):
    path.write_bytes(content)
    with pytest.raises(InputError, match="not a calkit calibrator"):
        calkit.load(path)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(format_version=99), "newer calkit.*Upgrade"),
        (lambda d: d.update({"class": "os.system"}), "no calibrator called 'os.system'"),
        (lambda d: d["parameters"].update(colour=1), "do not suit Isotonic"),
        (lambda d: d["fitted"].pop("knots"), '"knots" is missing'),
        (lambda d: d["fitted"]["knots"].reverse(), "increasing"),
        (lambda d: d["fitted"]["values"].pop(), "entries"),
        (lambda d: d["fitted"]["values"].insert(0, float("nan")), "finite"),
    ],
)
def test_an_edited_file(edit, message, path):
    document = json.loads((SAVED / "v1-Isotonic.json").read_text())
    edit(document)
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        calkit.load(path)


@pytest.mark.parametrize("method", [c.Platt, c.Isotonic, c.AutoCalibrator])
def test_a_calibrator_saved_alone_takes_the_classifiers_own_margins(method, path):
    X, labels = P[:, None], np.array(["ok", "fraud"])[Y]
    model = c.CalibratedModel(RidgeClassifier(), method(), pos_label="fraud").fit(X, labels)
    model.calibrator_.save(path)
    loaded, margins = calkit.load(path), model.estimator_.decision_function(X)
    assert loaded.calibrate(margins).tolist() == model.calibrate(X).tolist()
    with closing(sqlite3.connect(":memory:")) as database:
        query = f"SELECT {loaded.to_sql('m')} FROM (SELECT ? AS m)"
        served = [database.execute(query, [m]).fetchone()[0] for m in (margins[0], "NA", "")]
    assert served == [approx(model.calibrate(X)[0]), None, None]
