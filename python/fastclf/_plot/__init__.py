"""scikit-learn's Display classes. matplotlib is imported when the first one is drawn."""

from fastclf._plot.calibration import CalibrationDisplay
from fastclf._plot.confusion import ConfusionMatrixDisplay
from fastclf._plot.det import DetCurveDisplay
from fastclf._plot.precision_recall import PrecisionRecallDisplay
from fastclf._plot.roc import RocCurveDisplay

__all__ = [
    "CalibrationDisplay",
    "ConfusionMatrixDisplay",
    "DetCurveDisplay",
    "PrecisionRecallDisplay",
    "RocCurveDisplay",
]
