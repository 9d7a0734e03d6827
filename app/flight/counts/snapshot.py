"""Copies from a review what counting needs, so that another thread can count while it is edited."""

import bisect
import itertools
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from app.counting.junctions import find_approach_lines
from app.counting.lines_and_zones import LineOrZone
from app.flight.review.review import Review
from app.flight.review.sightings import Sightings
from app.flight.store.edits import CrossingCheck, CrossingEdit, StretchCheck
from app.flight.store.examination import ExaminedFrame
from app.flight.store.flight import Facts
from app.registration.homography import within
from app.tracking.tracks import LONG_BREAK_S
from detector.boxes import Mask

_REACH = 0.5  # in picture sides: how far outside the first line's frame another arm may be


@dataclass(frozen=True, eq=False)
class ReviewSnapshot:
    """A flight as the operator had judged it at one moment. It never reads the database."""

    folder: Path
    facts: Facts
    duration_s: float
    resumed_s: list[float]
    """The times at which the footage goes on after a long break, as with a new battery."""
    sightings: Sightings
    threshold: float
    counted: Mask
    is_confirmed: Mask
    is_dismissed: Mask
    class_names: list[str]
    """The class of each sighting, by row. One that a person saw at a crossing overrules a later
    model's, but not a verdict."""
    lines_and_zones: dict[int, LineOrZone]
    arms: dict[LineOrZone, bool]
    """What `find_approach_lines` gives, in the pixels of the reference frame."""
    corrections: list[tuple[int, CrossingEdit, int]]
    """The id of each edit, the edit, and its sighting's row or -1. The latest is last."""
    checks: list[CrossingCheck | StretchCheck]

    @classmethod
    def of(cls, review: Review) -> Self:
        flight, sightings, edits = review.flight, review.sightings, review.study_edits
        corrections = [
            (edit_id, edit, review.row_that_crossed(edit))
            for edit_id, edit in edits.items()
            if isinstance(edit, CrossingEdit) and edit.line_id in review.lines_and_zones
        ]
        is_confirmed = sightings.having("confirmed")
        class_names = [sightings.classes[each] for each in sightings.records["class_id"].tolist()]
        for _, edit, row in corrections:
            if row >= 0 and edit.change != "removed" and not is_confirmed[row]:
                class_names[row] = edit.class_name
        return cls(
            flight.folder,
            flight.facts,
            flight.duration_s,
            [b[0] for a, b in itertools.pairwise(flight.recorded) if b[0] - a[1] > LONG_BREAK_S],
            sightings,
            review.box_filter.threshold,
            review.counted,
            is_confirmed,
            sightings.having("dismissed"),
            class_names,
            review.lines_and_zones,
            arms_of(review),
            corrections,
            [each for each in edits.values() if isinstance(each, CrossingCheck | StretchCheck)],
        )

    def stretch_at(self, time_s: float) -> int:
        """Returns how many long breaks came before a time. No turn spans one."""
        return bisect.bisect(self.resumed_s, time_s)

    def is_inward(self, line: str, forward: bool) -> bool:
        """Returns whether crossing a line in that direction leads into the junction."""
        return self.inward.get(line) == forward

    def in_or_out(self, approach: str, forward: bool) -> str:
        return "in" if self.is_inward(approach, forward) else "out"

    def direction_name(self, shape: LineOrZone, *, forward: bool) -> str:
        """Says "in" or "out" at an approach, since "leftward" is wrong once the drone has turned.
        A name that the operator gave follows in brackets."""
        own = shape.direction(forward=forward)
        if shape.name not in self.inward:
            return own
        word = self.in_or_out(shape.name, forward)
        return f"{word} ({own})" if shape.has_named_directions and word != own.lower() else word

    @cached_property
    def inward(self) -> dict[str, bool]:
        """For each approach, by its name, whether its forward direction leads in."""
        return {line.name: forward for line, forward in self.arms.items()}


def reference_frame(review: Review) -> ExaminedFrame | None:
    """Returns the frame in whose pixels a junction and its paths are laid out: the one on which
    the first line or zone was drawn, or else the first that was examined."""
    shapes = sorted(review.lines_and_zones.values(), key=lambda each: not each.is_line)
    drawn_on = next(filter(None, (review.frame_near(each.time_s) for each in shapes)), None)
    if drawn_on or not review.examination:
        return drawn_on
    return next(review.examination.frames(), None)


def arms_of(review: Review) -> dict[LineOrZone, bool]:
    """Returns what `find_approach_lines` gives for the lines in and around the reference frame."""
    lines = [each for each in review.lines_and_zones.values() if each.is_line]
    if len(lines) < 2 or not (frame := reference_frame(review)):
        return {}
    carried = filter(None, (review.carried_to(frame, e.with_fixed_directions()) for e in lines))
    margin = -_REACH * max(frame.size)
    return find_approach_lines(
        [e for e in carried if e.approach or within(np.array(e.points), frame.size, margin).all()]
    )
