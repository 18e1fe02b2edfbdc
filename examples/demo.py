"""Score a classifier on scikit-learn's handwritten digits, recalibrate it, and write the report.

The event is "this digit is an 8". Every prediction comes from a model that did not see its row.
"""

from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import calkit
from calkit.calibrators import CalibratedModel

X, digit = load_digits(return_X_y=True)
y = digit == 8
folds = StratifiedKFold(5, shuffle=True, random_state=0)
forest = RandomForestClassifier(50, random_state=0)
models = {"Before": forest, "After recalibration": CalibratedModel(forest, cv=folds)}
predictions = {
    name: cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    for name, model in models.items()
}

comparison = calkit.compare(y, predictions)
print(f"{comparison.reports['Before']}\n\n\n{comparison}\n")

path = Path("build/report.html")
path.parent.mkdir(exist_ok=True)
comparison.save(path)
print(f"The report, with its diagrams, is in {path}.")
