"""Scores as `train` and `eval` print them."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detector.training.evaluation import Scores


def score_table(scores: Scores) -> str:
    rows = [(name, each.boxes, each.ap50, each.ap) for name, each in scores.classes.items()]
    rows.append(("mean", sum(row[1] for row in rows), scores.ap50, scores.ap))
    width = max(len(row[0]) for row in rows) + 1
    lines = [f"{'class':{width}} {'boxes':>7} {'AP50':>6} {'AP':>6}"]
    lines += [f"{n:{width}} {boxes:7} {100 * a:6.1f} {100 * b:6.1f}" for n, boxes, a, b in rows]
    return "\n".join(lines)
