"""The Display classes draw what scikit-learn's draw, and refuse what they refuse."""

import inspect
import pickle
import subprocess
import sys
from statistics import NormalDist

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.calibration
import sklearn.metrics
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_validate

import fastclf
from fastclf import ConfusionMatrixDisplay, DetCurveDisplay, PrecisionRecallDisplay, RocCurveDisplay
from fastclf._plot.normal import normal_quantile

WITH_AREA = ["RocCurveDisplay", "PrecisionRecallDisplay"]
CURVES = [*WITH_AREA, "DetCurveDisplay", "CalibrationDisplay"]
DISPLAYS = [*CURVES, "ConfusionMatrixDisplay"]

X, Y = make_classification(120, n_features=5, weights=[0.7], flip_y=0.2, random_state=0)
WORDS = np.array(["ham", "spam"])[Y]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 3, len(Y))
MODEL = LogisticRegression().fit(X, WORDS)
SCORES = MODEL.predict_proba(X)[:, 1]
FOLDS = cross_validate(MODEL, X, WORDS, cv=3, return_estimator=True, return_indices=True)


@pytest.fixture(autouse=True)
def _headless():
    plt.switch_backend("Agg")
    yield
    plt.close("all")


def both(name):
    home = sklearn.calibration if name == "CalibrationDisplay" else sklearn.metrics
    return getattr(fastclf, name), getattr(home, name)


def appearance(display):
    """Everything a reader sees, apart from the coordinates of lines and the colours of cells."""
    ax, legend = display.ax_, display.ax_.get_legend()
    line_properties = ("color", "linestyle", "linewidth", "drawstyle", "marker", "alpha")
    text_properties = ("text", "position", "color", "fontsize", "ha", "va")
    return {
        "titles": (ax.get_xlabel(), ax.get_ylabel()),
        "frame": (np.round(ax.axis(), 9).tolist(), ax.get_aspect(), len(display.figure_.axes)),
        "spines": [(spine.get_visible(), spine.get_bounds()) for spine in ax.spines.values()],
        "ticks": [(tick.get_text(), tick.get_rotation()) for tick in ax.get_xticklabels()],
        "legend": legend and [text.get_text() for text in legend.get_texts()],
        "lines": [[plt.getp(line, key) for key in line_properties] for line in ax.lines],
        "texts": [[plt.getp(text, key) for key in text_properties] for text in ax.texts],
    }


def assert_draws_alike(name, factory, /, *args, **options):
    ours, theirs = (getattr(cls, factory)(*args, **options) for cls in both(name))
    assert appearance(ours) == appearance(theirs)
    for line, expected in zip(ours.ax_.lines, theirs.ax_.lines, strict=True):
        assert_allclose(line.get_xydata(), expected.get_xydata(), atol=1e-9)
    assert {key: type(value) is list for key, value in vars(ours).items()} == {
        key: type(value) is list for key, value in vars(theirs).items()
    }
    return ours, theirs


@pytest.mark.parametrize("name", DISPLAYS)
def test_signatures_are_scikit_learns(name):
    def methods(cls):
        public = ["__init__", *(method for method in dir(cls) if not method.startswith("_"))]
        return {method: bare(inspect.signature(getattr(cls, method))) for method in public}

    def bare(signature):
        return inspect.Signature(
            [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        )

    ours, theirs = both(name)
    assert methods(ours) == methods(theirs)


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("pos_label", [None, "ham"])
def test_curve_from_estimator(name, pos_label):
    assert_draws_alike(name, "from_estimator", MODEL, X, WORDS, pos_label=pos_label)


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize("container", [list, pd.Series, pl.Series])
def test_curve_from_predictions(name, container):
    assert_draws_alike(name, "from_predictions", container(Y.tolist()), container(SCORES.tolist()))


@pytest.mark.parametrize("name", WITH_AREA)
def test_area_curve_options(name):
    options = {
        "response_method": "decision_function",
        "pos_label": "ham",
        "sample_weight": WEIGHTS,
        "drop_intermediate": name != "RocCurveDisplay",
        "name": "filter",
        "curve_kwargs": {"c": "red", "lw": 3},
        "plot_chance_level": True,
        "chance_level_kw": {"ls": ":"},
        "despine": True,
    }
    assert_draws_alike(name, "from_estimator", MODEL, X, WORDS, **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("DetCurveDisplay", {"sample_weight": WEIGHTS, "drop_intermediate": False}),
        ("CalibrationDisplay", {"n_bins": 7, "strategy": "quantile", "ref_line": False}),
    ],
)
def test_plain_curve_options(name, options):
    assert_draws_alike(name, "from_estimator", MODEL, X, WORDS, name="filter", ls="-.", **options)


@pytest.mark.parametrize("name", WITH_AREA)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"name": "filter", "plot_chance_level": True, "sample_weight": WEIGHTS, "despine": True},
        {"name": ["a", "b", "c"], "curve_kwargs": [{"c": "r"}, {"c": "g"}, {}], "pos_label": "ham"},
    ],
)
def test_a_curve_per_fold(name, options):
    shuffled_index = pd.Series(WORDS, index=np.arange(len(Y))[::-1])
    assert_draws_alike(name, "from_cv_results", FOLDS, X, shuffled_index, **options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalize": "true", "values_format": ".1%", "cmap": "Blues", "colorbar": False},
        {"labels": ["spam", "ham"], "sample_weight": np.full(len(Y), 7), "xticks_rotation": 45},
        {"display_labels": ["no", "yes"], "text_kw": {"size": 20, "c": "red"}},
        {"include_values": False, "im_kw": {"vmax": 500, "cmap": "gray"}},
    ],
)
def test_confusion_matrix(options):
    name = "ConfusionMatrixDisplay"
    ours, theirs = assert_draws_alike(name, "from_estimator", MODEL, X, WORDS, **options)
    assert_allclose(ours.im_.get_array(), theirs.confusion_matrix)
    assert (ours.im_.get_clim(), ours.im_.cmap) == (theirs.im_.get_clim(), theirs.im_.cmap)


def test_confusion_matrix_names_the_classes_of_both_columns_exactly():
    big = 2**53
    y_true, y_pred = np.array([big, big + 1], "i8"), np.array([big, big + 2], "u8")
    display = ConfusionMatrixDisplay.from_predictions(y_true, y_pred)
    assert display.display_labels.tolist() == [big, big + 1, big + 2]


@pytest.mark.parametrize(("name", "n_lines"), list(zip(CURVES, [2, 2, 2, 3], strict=True)))
def test_models_share_axes(name, n_lines):
    cls = getattr(fastclf, name)
    first = cls.from_predictions(Y, SCORES, name="first")
    second = cls.from_predictions(Y, SCORES**2, name="second", ax=first.ax_)
    assert second.figure_ is first.figure_
    assert len(first.ax_.lines) == len(appearance(second)["legend"]) == n_lines


def test_a_stored_curve_pickles_and_needs_no_legend():
    stored = RocCurveDisplay(fpr=np.array([0, 0.25, 1]), tpr=np.array([0, 0.75, 1]))
    display = pickle.loads(pickle.dumps(stored)).plot()
    assert display.line_.get_xydata().tolist() == [[0, 0], [0.25, 0.75], [1, 1]]
    assert display.ax_.get_legend() is None
    assert display.ax_.get_xlabel() == "False Positive Rate"


@pytest.mark.parametrize("name", CURVES)
@pytest.mark.parametrize(
    ("estimator", "y", "options", "error", "message"),
    [
        (LogisticRegression(), Y, {}, NotFittedError, "not fitted"),
        (LinearRegression().fit(X, Y), Y, {}, ValueError, "must be a classifier"),
        (RidgeClassifier().fit(X, np.arange(120) % 3), Y, {}, ValueError, "estimator has 3"),
        (MODEL, np.arange(120) % 3, {}, ValueError, "y_true has 3"),
        (MODEL, WORDS, {"pos_label": "eggs"}, ValueError, "'eggs'"),
    ],
)
def test_unsuitable_estimator_or_labels(name, estimator, y, options, error, message):
    with pytest.raises(error, match=message):
        getattr(fastclf, name).from_estimator(estimator, X, y, **options)
    assert not plt.get_fignums()


def test_probabilities_are_preferred_but_not_needed():
    ridge = RidgeClassifier().fit(X, Y)
    expected = sklearn.metrics.roc_auc_score(Y, ridge.decision_function(X))
    assert RocCurveDisplay.from_estimator(ridge, X, Y).roc_auc == pytest.approx(expected)
    with pytest.raises(AttributeError, match="no predict_proba"):
        fastclf.CalibrationDisplay.from_estimator(ridge, X, Y)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"cv_results": {"estimator": []}}, ValueError, "return_indices=True"),
        ({"X": X[:50], "y": WORDS[:50]}, ValueError, "splits 120 rows"),
        ({"name": ["a", "b", "c"]}, ValueError, "look alike"),
        ({"curve_kwargs": [{}, {}]}, ValueError, "one item per curve"),
        ({"curve_kwargs": {"c": "r", "color": "g"}}, TypeError, "color"),
    ],
)
def test_unsuitable_folds_or_styles(changes, error, message):
    with pytest.raises(error, match=message):
        RocCurveDisplay.from_cv_results(**{"cv_results": FOLDS, "X": X, "y": WORDS} | changes)
    assert not plt.get_fignums()


def test_chance_level_needs_the_prevalence():
    with pytest.raises(ValueError, match="prevalence_pos_label"):
        PrecisionRecallDisplay(np.ones(2), np.arange(2)).plot(plot_chance_level=True)


@pytest.mark.parametrize("cls", [PrecisionRecallDisplay, DetCurveDisplay])
def test_y_pred_is_a_deprecated_name_for_y_score(cls):
    with pytest.warns(FutureWarning, match="use y_score") as caught:
        display = cls.from_predictions(Y, y_pred=SCORES)
    assert caught[0].filename == __file__
    assert_allclose(display.line_.get_xydata(), cls.from_predictions(Y, SCORES).line_.get_xydata())
    with pytest.raises(ValueError, match="y_score alone"):
        cls.from_predictions(Y, SCORES, y_pred=SCORES)


def test_deprecated_precision_recall_options():
    with pytest.warns(FutureWarning, match="use name"):
        display = PrecisionRecallDisplay(np.ones(2), np.arange(2), estimator_name="old")
    with pytest.warns(FutureWarning, match="color inside curve_kwargs"):
        display.plot(color="red")
    assert (display.line_.get_label(), display.line_.get_color()) == ("old", "red")
    with pytest.raises(ValueError, match="two ways"):
        display.plot(color="red", curve_kwargs={"lw": 2})


def test_normal_quantile_is_accurate_from_the_centre_to_the_far_tails():
    tail = np.geomspace(2.0**-52, 0.5, 2000)
    probabilities = np.concatenate([tail, 1 - tail, np.linspace(0.01, 0.99, 40_001)])
    expected = [NormalDist().inv_cdf(probability) for probability in probabilities]
    assert_allclose(normal_quantile(probabilities), expected, rtol=1e-14)


def test_optional_packages_are_imported_only_when_needed():
    script = """
import sys, fastclf
assert not {"matplotlib", "scipy", "sklearn"} & set(sys.modules)
sys.modules["matplotlib"] = None
try:
    fastclf.DetCurveDisplay.from_predictions([0, 1, 0], [0.1, 0.4, 0.6])
except ImportError as error:
    print(error)
del sys.modules["matplotlib"]
import matplotlib
matplotlib.use("Agg")
fastclf.DetCurveDisplay.from_predictions([0, 1, 0], [0.1, 0.4, 0.6])
assert not {"scipy", "sklearn"} & set(sys.modules)
"""
    assert "'plot' extra" in subprocess.check_output([sys.executable, "-c", script], text=True)
