"""Evaluate a real classifier with fastclf, then time a large input beside scikit-learn."""

import argparse
import sys

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastclf
from fastclf.bench.cases import CASES
from fastclf.bench.command import size
from fastclf.bench.timing import print_table

TIMED = [
    "confusion_matrix:binary_labels",
    "classification_report:class_labels",
    "roc_auc_score:binary_scores",
]


def held_out_predictions():
    """Truth, predictions and probabilities on unseen tumours, where 1 is malignant."""
    features, benign = load_breast_cancer(return_X_y=True)
    x_train, x_test, y_train, y_test = train_test_split(
        features, 1 - benign, test_size=0.4, stratify=benign, random_state=0
    )
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(x_train, y_train)
    return y_test, model.predict(x_test), model.predict_proba(x_test)[:, 1]


def heading(text):
    print(f"\n{text}\n{'=' * len(text)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=size, default=10_000_000, help="rows to time")
    rows = parser.parse_args().rows

    y, y_pred, y_score = held_out_predictions()
    heading("Logistic regression on the Wisconsin breast cancer data")
    print("Confusion matrix, true classes in rows:")
    print(fastclf.confusion_matrix(y, y_pred), end="\n\n")
    print(fastclf.classification_report(y, y_pred, target_names=["benign", "malignant"]))
    print(f"ROC AUC: {fastclf.roc_auc_score(y, y_score):.4f}")

    heading("All of it in one call: fastclf.evaluate")
    print(fastclf.evaluate(y, y_pred=y_pred, y_score=y_score))

    heading("Synthetic predictions, timed beside scikit-learn")
    return 0 if print_table([case for case in CASES if case.name in TIMED], rows) else 1


if __name__ == "__main__":
    sys.exit(main())
