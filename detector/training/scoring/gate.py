"""Decides whether a retrained model may take its parent's place. docs/retraining.md has the rules.

Both models' boxes must be in the new one's classes. Only what a person labelled may be in the
pictures' labels, and all else must be ignored.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from detector.boxes import Detections, Floats, ious
from detector.labels.dataset import LabelledImage
from detector.labels.synonyms import usual_name
from detector.training.scoring.matching import MATCH_IOU, in_ignored_region
from detector.training.scoring.scores import Figures, Scores, score

LEAST_PICTURES, LEAST_BOXES, LEAST_CLASS_BOXES = 3, 30, 10

Cause = Literal["worse", "forgets", "confused", "unseen", "no evidence", "no better"]
"""Why a model does not pass: a class that it learnt got worse; another class did; it takes other
things for a class that the old one never shows; it never finds a class that it learnt; too little
was held out to tell; or it gained nothing."""

_BETTER_BY, _CLEARLY_WORSE_BY = 0.01, 0.05
_FEWER_MISTAKES_SHARE, _LEAST_MISTAKES = 0.1, 3
_FREE_CHANGES, _FREE_LOST_SHARE, _FREE_GAINED_SHARE = 2, 0.15, 0.3


@dataclass(frozen=True)
class Difference:
    """A box that only one of the old and the new model shows."""

    picture: int
    xyxy: Floats
    class_name: str
    is_new: bool
    is_object: bool | None
    """Whether the labels have an object there, or None where they say nothing."""
    shown_as: frozenset[str] = frozenset()
    """The classes that the other model gives to boxes in the same place."""
    score: float = 0


@dataclass(frozen=True)
class Comparison:
    """What the old and the new model found in the same pictures."""

    old: Sequence[Detections]
    new: Sequence[Detections]
    images: Sequence[LabelledImage]
    classes: Sequence[str]
    threshold: float
    slack: float
    """A box that only slips this far below the threshold is no disagreement."""

    def shown_by_old(self, class_name: str) -> int:
        """Returns how many boxes of a class the old model shows."""
        class_id = self.classes.index(class_name)
        return sum(int((self._shown(each).class_ids == class_id).sum()) for each in self.old)

    def is_found(self, class_name: str) -> bool:
        """Returns whether the new model shows any box of a class."""
        class_id = self.classes.index(class_name)
        return any(class_id in self._shown(each).class_ids for each in self.new)

    def differences(self) -> list[Difference]:
        """Returns the boxes that only one of the two models shows."""
        found = []
        for picture, (old, new) in enumerate(zip(self.old, self.new, strict=True)):
            image = self.images[picture]
            for ours, theirs in ((old, new), (new, old)):
                boxes = self._shown(ours)
                theirs = theirs[theirs.scores >= self.threshold - self.slack]
                boxes = boxes[~_matched(boxes, theirs.xyxy, theirs.class_ids)]
                right = _matched(boxes, image.labels.xyxy, image.labels.class_ids).tolist()
                unknown = in_ignored_region(boxes, image).tolist()
                alike = ious(boxes.xyxy, theirs.xyxy) >= MATCH_IOU
                found += [
                    Difference(
                        picture,
                        boxes.xyxy[i],
                        self.classes[boxes.class_ids[i]],
                        is_new=ours is new,
                        is_object=right[i] or (None if unknown[i] else False),
                        shown_as=frozenset(self.classes[k] for k in theirs.class_ids[alike[i]]),
                        score=float(boxes.scores[i]),
                    )
                    for i in range(len(boxes))
                ]
        return found

    def _shown(self, found: Detections) -> Detections:
        return found[found.scores >= self.threshold]


@dataclass(frozen=True)
class Decision:
    """The gate's decision on a retrained model, with its reason and its evidence."""

    outcome: Literal["better", "refused", "ask"]
    reason: str
    before: Scores | None
    after: Scores | None
    differences: list[Difference]
    open_classes: frozenset[str]
    """The classes for which only the operator can say which model is better."""
    cause: Cause
    """Why it is refused, or would be if there is nothing to ask."""


def decide(
    held_out: Comparison,
    standard: Comparison,
    *,
    taught: set[str],
    corrected: set[str],
    measure: str,
    least_questions: int,
) -> Decision:
    """Decides whether the new model is better, is refused, or must be put to the operator.

    `standard` is of scenes unlike the training set. `taught` are the classes that had labels of any
    kind, and `corrected` those that had a person's. `measure` is `ap` or `ap50`. Fewer
    disagreements than `least_questions` cannot be put to the operator.
    """
    before = after = None
    if any(len(image.labels) for image in held_out.images):
        before, after = (
            score(found, held_out.images, held_out.classes, held_out.threshold)
            for found in (held_out.old, held_out.new)
        )
    pairs = {
        name: (figures, after.classes[name])
        for name, figures in (before.classes if before else {}).items()
        # Where neither finds any, the scores say nothing of their false alarms.
        if after
        and figures.boxes >= LEAST_CLASS_BOXES
        and figures.recall + after.classes[name].recall
    }
    differences = held_out.differences()
    unmeasured = [name for name in held_out.classes if name not in pairs]
    worse = {name: fault for name in pairs if (fault := _regression(name, *pairs[name], measure))}
    faults = list(worse.values())
    forgotten = set()
    open_classes, is_better_overall = set(), _count_changes(differences)[2] <= -_LEAST_MISTAKES
    for name in unmeasured:
        own = [each for each in differences if each.class_name == name]
        lost, gained, mistakes = _count_changes(own)
        shown = held_out.shown_by_old(name)
        loses = lost > max(_FREE_CHANGES, _FREE_LOST_SHARE * shown)
        # A forklift that the old one took for a truck is not a truck lost.
        renamed, _, _ = _count_changes([each for each in own if each.shown_as & corrected])
        forgets = lost - renamed > max(_FREE_CHANGES, _FREE_LOST_SHARE * shown)
        gains = gained > max(_FREE_CHANGES, _FREE_GAINED_SHARE * shown)
        # The few boxes of a rare class are often one object, seen in several frames.
        is_outweighed = is_better_overall and name in taught and usual_name(name) != "person"
        if mistakes > max(_FREE_CHANGES, _FREE_LOST_SHARE * shown) and not is_outweighed:
            faults.append(worse.setdefault(name, f"It makes {mistakes} more mistakes with {name}."))
        elif forgets and name not in corrected:
            forgotten.add(name)
            faults.append(f"It misses {lost} of the {shown} {name} boxes that the old one found.")
        elif gains and name not in taught:
            faults.append(f"It adds {gained} {name} boxes, though nothing taught it that class.")
        elif loses or gains:
            open_classes.add(name)
    if sum(each.class_name in open_classes for each in differences) < least_questions:
        open_classes = set()  # too few changes to ask about are too few to overrule the scores
    faults += _forgotten(standard)

    labelled = sum(bool(len(image.labels)) for image in held_out.images)
    enough = labelled >= LEAST_PICTURES and sum(a.boxes for a, _ in pairs.values()) >= LEAST_BOXES
    outcome: Literal["better", "refused", "ask"] = "refused"
    if faults:
        reason = " ".join(faults)
    elif not enough:
        outcome, open_classes = "ask", set(held_out.classes)
        reason = "Too few complete frames were held out to measure it."
    else:
        outcome, reason = _compare_scores(list(pairs.values()), measure, sorted(open_classes))
    if unseen := [name for name in unmeasured if name in corrected and not held_out.is_found(name)]:
        reason += f" It finds no {' or '.join(unseen)} in the held-out frames."
    cause: Cause
    if worse.keys() & taught and not forgotten:
        is_new = not any(map(held_out.shown_by_old, worse.keys() & taught))
        cause = "confused" if is_new else "worse"
    elif faults:
        cause = "forgets"
    elif enough:
        cause = "no better"
    else:
        cause = "unseen" if unseen else "no evidence"
    return Decision(outcome, reason, before, after, differences, frozenset(open_classes), cause)


def _compare_scores(
    pairs: Sequence[tuple[Figures, Figures]], measure: str, open_classes: Sequence[str]
) -> tuple[Literal["better", "refused", "ask"], str]:
    """Decides by the old and new figures of the classes that have enough held-out boxes."""
    weights = [old.boxes for old, _ in pairs]
    before, after = np.average([[getattr(f, measure) for f in pair] for pair in pairs], 0, weights)
    were, are = (sum(_mistakes(pair[side]) for pair in pairs) for side in (0, 1))
    facts = (
        f"On {sum(weights)} held-out boxes its score went from {100 * before:.1f} to "
        f"{100 * after:.1f}, and its mistakes from {were} to {are}."
    )
    clearly = max(_LEAST_MISTAKES, _FEWER_MISTAKES_SHARE * were)
    if after - before > -_BETTER_BY and are - were < clearly and open_classes:
        return "ask", f"{facts} Too few held-out boxes are of {', '.join(open_classes)}."
    higher, surer = after - before >= _BETTER_BY, were - are >= clearly
    if (higher and are - were < clearly) or (surer and after - before > -_BETTER_BY):
        return "better", facts
    return "refused", f"It is no better. {facts}"


def _regression(name: str, old: Figures, new: Figures, measure: str) -> str:
    """Returns a sentence that says how a class got clearly worse, or else an empty text."""
    for field, words in ((measure, "score"), ("f1", "share of right boxes")):
        before, after = getattr(old, field), getattr(new, field)
        # In a small class, a single box is worth more than the limit.
        if before - after > max(_CLEARLY_WORSE_BY, 1.5 / old.boxes):
            return f"Its {words} for {name} fell from {100 * before:.1f} to {100 * after:.1f}."
    return ""


def _forgotten(standard: Comparison) -> list[str]:
    """Returns a sentence for each class that the new model misses in the standard scenes."""
    lost = [each.class_name for each in standard.differences() if not each.is_new]
    return [
        f"In a standard scene it misses {lost.count(name)} of the {shown} {name} boxes that the "
        "old one found."
        for name in standard.classes
        for shown in [standard.shown_by_old(name)]
        if lost.count(name) > max(_FREE_CHANGES, _FREE_LOST_SHARE * shown)
    ]


def _count_changes(differences: Sequence[Difference]) -> tuple[int, int, int]:
    """Counts the boxes lost and gained where no label says, and mistakes added where one does."""
    unknown = [each.is_new for each in differences if each.is_object is None]
    mended = [each.is_new == each.is_object for each in differences if each.is_object is not None]
    return unknown.count(False), unknown.count(True), mended.count(False) - mended.count(True)


def _mistakes(figures: Figures) -> int:
    """Returns the number of missed objects and false alarms together."""
    hits = figures.recall * figures.boxes
    return round(figures.boxes - hits + (hits / figures.precision - hits if hits else 0))


def _matched(boxes: Detections, xyxy: Floats, class_ids: np.ndarray) -> np.ndarray:
    alike = (ious(boxes.xyxy, xyxy) >= MATCH_IOU) & (boxes.class_ids[:, None] == class_ids)
    return alike.any(axis=1)
