"""Decides which of a person's anchors and drawn boxes are views of one object.

Two anchors are two objects unless the person was shown them as one. The examination on show has no
say in that, so examining again can never make one verdict overrule another.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from app.flight.review.anchoring import TrackSearch, alike, are_alike
from app.flight.review.drawn import DrawnBox
from app.flight.store.edits import Edit, Verdict, View, anchors_of
from app.flight.store.labels import is_among

_CUT_TRAIL_S = 0.1  # a trail ends just short of the frame in which its box was moved


class Identities:
    def __init__(
        self, edits: Mapping[int, Edit], drawn: Sequence[DrawnBox], searches: Sequence[TrackSearch]
    ) -> None:
        """`searches` has one for each of the flight's examinations, the oldest first."""
        self._searches = searches
        judged = list(dict.fromkeys(a.view for edit in edits.values() for a in anchors_of(edit)))
        self._drawn_views = {each.anchor.view for each in drawn}
        self._groups = {view: [view] for view in (*judged, *self._drawn_views)}
        judged = [view for view in judged if view not in self._drawn_views]
        self._join_repeated_answers(judged)
        self._corrections = {each.track for each in drawn if self._corrects_a_model(each)}
        if drawn:
            self._join_drawn(drawn, judged, edits)

    def first_view(self, view: View) -> View:
        """The one view that stands for all those of the same object."""
        return self._groups[view][0]

    def is_correction(self, box: DrawnBox) -> bool:
        """Whether it was made by moving or relabelling a model's box."""
        return box.track in self._corrections

    def _join_repeated_answers(self, judged: Sequence[View]) -> None:
        """An edit takes the anchor that its sighting already has. With the first engine it took a
        new one, so there one sighting can have been given several."""
        searches = [each for each in self._searches if not each.examination.method.shares_anchors]
        earlier: dict[tuple[int, int | None], list[View]] = defaultdict(list)
        for view in judged:
            seen_in = [s for s in searches if s.track_under(view) and s.found_exactly(view)]
            for search in seen_in[:1]:
                for other in reversed(earlier[search.examination.id, search.sighting_under(view)]):
                    if all(s.sighting_under(other) == s.sighting_under(view) for s in seen_in):
                        self._groups[view] = self._groups[other]
                        self._groups[view].append(view)
                        break
            for search in searches:
                earlier[search.examination.id, search.sighting_under(view)].append(view)

    def _corrects_a_model(self, box: DrawnBox) -> bool:
        return any(
            search.found_exactly((box.anchor.time_s, replaced), rounded=True)
            for replaced in box.replaced
            if are_alike(replaced, box.anchor.xyxy)
            for search in self._searches
        )

    def _join_drawn(
        self, drawn: Sequence[DrawnBox], judged: Sequence[View], edits: Mapping[int, Edit]
    ) -> None:
        """A box is of the same object as another, or an anchor, if its trail or a track leads
        there. The tracks are the first examination's, which no later one changes, and those of
        any in which the person judged or corrected that very box."""
        expected = self._expected_boxes(drawn, [view[0] for view in self._groups])
        on_sighting: dict[tuple[int, int | None], list[DrawnBox]] = defaultdict(list)
        for index, search in enumerate(self._searches):
            for box in drawn:
                for sighting in search.sightings_along(box):
                    on_sighting[index, sighting].append(box)

        def leading_to(view: View) -> list[DrawnBox]:
            return [drawn[index] for index in alike(view[1], expected[view[0]])]

        for box in drawn:
            for other in leading_to(box.anchor.view):
                if other.anchor.class_name == box.anchor.class_name:
                    self._join(other.anchor.view, box.anchor.view)
        for (index, _), boxes in on_sighting.items():
            for box, other in combinations(boxes, 2):
                if index == 0 or self.is_correction(box) or self.is_correction(other):
                    self._join(box.anchor.view, other.anchor.view)
        wanted = {a.view for e in edits.values() if not _is_dismissal(e) for a in anchors_of(e)}
        named = {(a.view, a.class_name) for edit in edits.values() for a in anchors_of(edit)}
        for view in judged:
            showing = [
                box
                for box in leading_to(view)
                if (view, box.anchor.class_name) in named
                or (view[0] == box.anchor.time_s and is_among(view[1], [box.anchor.xyxy]))
            ]
            showing += [
                box
                for index, search in enumerate(self._searches)
                for box in on_sighting[index, search.sighting_under(view)]
                if index == 0 or self.is_correction(box) or search.found_exactly(view)
            ]
            # Whoever draws a box over a sighting that they had dismissed has changed their mind.
            for box in showing:
                if view in wanted or self.is_correction(box):
                    self._join(view, box.anchor.view)

    def _expected_boxes(
        self, drawn: Sequence[DrawnBox], times_s: Sequence[float]
    ) -> dict[float, np.ndarray]:
        """For each time, where each drawn box's object is. The box is empty if that is unknown."""
        places = {time_s: place for place, time_s in enumerate(dict.fromkeys(times_s))}
        distinct_s = np.array(list(places))
        boxes = np.zeros((len(places), len(drawn), 4), np.float32)
        for index, box in enumerate(drawn):
            boxes[places[box.anchor.time_s], index] = box.anchor.xyxy
            if box.trail:
                first_s, last_s = box.span
                along = (distinct_s >= first_s - _CUT_TRAIL_S) & (
                    distinct_s <= last_s + _CUT_TRAIL_S
                )
                boxes[along, index] = box.trail.boxes_at(distinct_s[along])
            for search in self._searches[:1]:
                for time_s, xyxy in search.in_other_stills(box.anchor.view).items():
                    if time_s in places:
                        boxes[places[time_s], index] = xyxy
        return dict(zip(places, boxes, strict=True))

    def _join(self, view: View, other: View) -> None:
        """Unless that would make one object of two that the person told apart."""
        group, others = self._groups[view], self._groups[other]
        if group is others or not any(self._drawn_views.issuperset(g) for g in (group, others)):
            return
        if not any(self._are_side_by_side(a, b) for a in group for b in others):
            group += others
            self._groups |= dict.fromkeys(others, group)

    def _are_side_by_side(self, view: View, other: View) -> bool:
        """Two boxes that were drawn in one frame are two objects, however near."""
        both_drawn = self._drawn_views.issuperset((view, other))
        return view[0] == other[0] and (both_drawn or not are_alike(view[1], other[1]))


def _is_dismissal(edit: Edit) -> bool:
    return isinstance(edit, Verdict) and edit.standing == "dismissed"
