"""Draws precision-recall curves and the confusion matrix."""

import io
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from detector.atomic import write_atomically
from detector.boxes import Detections
from detector.labels.dataset import LabelledImage
from detector.training.scoring.matching import MATCH_IOU, Matches, confusion, match_detections
from detector.training.scoring.scores import voc_ap

_LINE_STYLES = ("-", "--", ":", "-.")
_MOST_NUMBERED_CLASSES = 25


@matplotlib.rc_context({"text.parse_math": False})  # a class name is never a formula
def write_plots(
    folder: Path,
    found: Sequence[Detections],
    images: Sequence[LabelledImage],
    classes: Sequence[str],
    threshold: float,
) -> None:
    counts = confusion(found, images, len(classes), threshold)
    for name, figure in (
        ("precision-recall", _curves(match_detections(found, images), classes)),
        ("confusion", _matrix(counts, classes, threshold)),
    ):
        content = io.BytesIO()
        figure.savefig(content, format="png", dpi=120, bbox_inches="tight")
        write_atomically(folder / f"{name}.png", content.getvalue())


def _curves(matches: Matches, classes: Sequence[str]) -> Figure:
    figure = Figure((6, 5))
    axes = figure.subplots()
    lines, names = [], []
    for number, class_id in enumerate(np.unique(matches.true_class_ids)):
        curve = matches.only(class_id).curve()
        lines += axes.plot(*curve, linestyle=_LINE_STYLES[number // 10 % len(_LINE_STYLES)])
        names.append(f"{classes[class_id]}: AP {100 * voc_ap(*curve)[0]:.1f}")
    axes.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="Recall", ylabel="Precision")
    axes.set_title(f"Precision and recall at IoU {MATCH_IOU}")
    axes.grid(alpha=0.3)
    axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), ncols=len(names) // 25 + 1)
    return figure


def _matrix(counts: np.ndarray, classes: Sequence[str], threshold: float) -> Figure:
    used = [*np.flatnonzero((counts.sum(axis=0) + counts.sum(axis=1))[:-1]), len(classes)]
    counts, names = counts[np.ix_(used, used)], [[*classes, "nothing"][i] for i in used]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    side = min(max(0.5 * len(used), 5), 20)
    figure = Figure((side, side))
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Found as", ylabel="Labelled as", title=f"Boxes from score {threshold:g}")
    for row, column in np.argwhere(counts) if len(used) <= _MOST_NUMBERED_CLASSES else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
    return figure
