"""Time the headline cases on ten million rows, and draw docs/speed.svg."""

from pathlib import Path

import matplotlib.pyplot as plt

from fastclf.bench.cases import CASES, LIBRARIES
from fastclf.bench.timing import best_time

ROWS = 10_000_000
SHOWN = {
    "confusion_matrix:binary_labels": "confusion_matrix",
    "classification_report:class_labels": "classification_report",
    "log_loss:binary_scores": "log_loss",
    "roc_auc_score:binary_scores": "roc_auc_score",
    "average_precision_score:binary_scores": "average_precision_score",
    "roc_curve:binary_scores": "roc_curve",
}
COLOURS = ("#1f6feb", "#a0a7b0")


def milliseconds(name):
    (case,) = (case for case in CASES if case.name == name)
    data = case.data(ROWS)
    return [1e3 * best_time(case.bound(library), data, budget=2)[0] for library in LIBRARIES]


def main():
    times = [milliseconds(name) for name in SHOWN]
    plt.rcParams.update({"svg.fonttype": "none", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(7.5, 3.6), layout="constrained")
    for side, library in enumerate(LIBRARIES):
        places = [row + 0.38 * side for row in range(len(SHOWN))]
        widths = [pair[side] for pair in times]
        bars = axes.barh(places, widths, 0.36, color=COLOURS[side], label=library)
        axes.bar_label(bars, [f"{ms:,.{int(ms < 10)}f} ms" for ms in widths], padding=3, fontsize=9)
    axes.set_yticks([row + 0.19 for row in range(len(SHOWN))], SHOWN.values())
    axes.set(xticks=[], title="Ten million rows; shorter is faster")
    axes.margins(x=0.13)
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    figure.savefig(Path(__file__).parent.parent / "docs" / "speed.svg", metadata={"Date": None})
    for name, (ours, theirs) in zip(SHOWN, times, strict=True):
        print(f"{name:40}{ours:9.1f} ms{theirs:9.0f} ms{theirs / ours:7.0f}x")


if __name__ == "__main__":
    main()
