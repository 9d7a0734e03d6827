"""Lays scores out as the table that `train` and `eval` print."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detector.training.scoring.scores import Figures, Scores

_COLUMNS = {
    "AP50": "ap50", "AP": "ap", "VOC": "voc_map", "VOC11": "voc_map_11",
    "P": "precision", "R": "recall", "F1": "f1", "IoU": "mean_iou",
}  # fmt: skip


def score_table(scores: Scores, before: Scores | None = None) -> str:
    """Returns the table. With `before`, each row ends with that model's AP50 and the change."""
    rows, earlier = _rows(scores), _rows(before) if before else {}
    width = max(map(len, rows)) + 1
    lines = [f"{'':{width}}{'boxes':>7}" + "".join(f"{title:>7}" for title in _COLUMNS)]
    lines[0] += "  AP50 before  change" if before else ""
    for name, figures in rows.items():
        cells = "".join(f"{100 * getattr(figures, field):7.1f}" for field in _COLUMNS.values())
        if old := earlier.get(name):
            cells += f"{100 * old.ap50:13.1f}{100 * (figures.ap50 - old.ap50):+8.1f}"
        lines.append(f"{name:{width}}{figures.boxes:7}{cells}")
    lines.append(f"{scores.images} pictures; P, R, F1 and IoU from score {scores.threshold:g}")
    return "\n".join(lines)


def _rows(scores: Scores) -> dict[str, Figures]:
    groups = {"class": scores.classes, "size": scores.sizes, "subset": scores.subsets}
    named = {f"{kind} {name}": row for kind, rows in groups.items() for name, row in rows.items()}
    return {"all": scores.overall} | named
