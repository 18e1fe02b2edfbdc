"""Score two classifiers on scikit-learn's handwritten digits, and draw their calibration.

The event is "this digit is an 8". Every prediction comes from a model that did not see its row.
"""

from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import calkit

X, digit = load_digits(return_X_y=True)
y = digit == 8
folds = StratifiedKFold(5, shuffle=True, random_state=0)
models = {
    "Random forest": RandomForestClassifier(random_state=0),
    "Logistic regression": LogisticRegression(max_iter=1000),
}
predictions = {
    name: cross_val_predict(model, X / 16, y, cv=folds, method="predict_proba")
    for name, model in models.items()
}

for name, probabilities in predictions.items():
    print(f"{name}\n{'=' * len(name)}\n{calkit.evaluate(y, probabilities)}\n")

path = Path("build/demo.png")
path.parent.mkdir(exist_ok=True)
calkit.plot.reliability_diagram(y, predictions).figure_.savefig(path, dpi=150)
print(f"The reliability diagram is in {path}.")
