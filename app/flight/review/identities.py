"""Decides which of the operator's anchors and drawn boxes are views of one object.

Two anchors are two objects unless the operator was shown them as one. The current examination has
no say in that, so examining again can never make one verdict overrule another.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from app.flight.review.anchoring import TrackSearch, are_alike, matching_boxes
from app.flight.review.drawn import DrawnBox
from app.flight.store.edits import Edit, TimedBox, Verdict, anchors_of
from app.flight.store.labels import is_among

_PROPAGATION_GAP_S = 0.1  # a propagated box ends just short of the frame in which it was moved


class Identities:
    """Groups the views that edits and drawn boxes name, with one group for each object."""

    def __init__(
        self, edits: Mapping[int, Edit], drawn: Sequence[DrawnBox], searches: Sequence[TrackSearch]
    ) -> None:
        """`searches` has one for each of the flight's examinations, the oldest first."""
        self._searches, self._drawn = searches, drawn
        self._first_engine = [s for s in searches if not s.examination.method.shares_anchors]
        judged = list(dict.fromkeys(a.view for edit in edits.values() for a in anchors_of(edit)))
        self._drawn_views = {each.anchor.view for each in drawn}
        self._added_views = {each.anchor.view for each in drawn if each.added}
        self._groups = {view: [view] for view in (*judged, *self._drawn_views)}
        judged = [view for view in judged if view not in self._drawn_views]
        self._join_repeated_answers(judged)
        self._corrections = {each.track for each in drawn if self._corrects_a_model(each)}
        # The drawn boxes that lie on each sighting, by the index of its search and its id there.
        self._on_sighting: dict[tuple[int, int | None], list[DrawnBox]] = defaultdict(list)
        for index, search in enumerate(searches):
            for box in drawn:
                for sighting in search.sightings_along(box):
                    self._on_sighting[index, sighting].append(box)
        if drawn:
            self._join_drawn(judged, edits)

    def first_view(self, view: TimedBox) -> TimedBox:
        """Returns the one view that stands for all those of the same object."""
        return self._groups.get(view, [view])[0]

    def is_correction(self, box: DrawnBox) -> bool:
        """Returns whether the box was made by moving or relabelling a model's box."""
        return box.track in self._corrections

    def stands_alone(self, view: TimedBox, shown: TrackSearch) -> bool:
        """Returns whether neither a drawn box nor an earlier examination could join this view to
        another."""
        sightings = enumerate(search.sighting_under(view) for search in self._searches)
        return not (
            self._drawn_leading_to([view])[0]
            or any(self._on_sighting[each] for each in sightings)
            or any(each.found_exactly(view) for each in self._first_engine if each is not shown)
        )

    def _join_repeated_answers(self, judged: Sequence[TimedBox]) -> None:
        """Joins the anchors of one sighting. An edit now reuses its sighting's anchor, but with the
        first engine each edit took a new one."""
        searches = self._first_engine
        earlier: dict[tuple[int, int | None], list[TimedBox]] = defaultdict(list)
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

    def _join_drawn(self, judged: Sequence[TimedBox], edits: Mapping[int, Edit]) -> None:
        """Joins a drawn box to another, or to an anchor, if its propagated boxes or a track lead
        there. The tracks are the first examination's, which no later one changes, and those of any
        in which the operator judged or corrected that very box."""
        drawn_views = [box.anchor.view for box in self._drawn]
        for box, others in zip(self._drawn, self._drawn_leading_to(drawn_views), strict=True):
            for other in others:
                if other.anchor.class_name == box.anchor.class_name:
                    self._join(other.anchor.view, box.anchor.view)
        for (index, _), boxes in self._on_sighting.items():
            for box, other in combinations(boxes, 2):
                if index == 0 or self.is_correction(box) or self.is_correction(other):
                    self._join(box.anchor.view, other.anchor.view)
        wanted = {a.view for e in edits.values() if not _is_dismissal(e) for a in anchors_of(e)}
        named = {(a.view, a.class_name) for edit in edits.values() for a in anchors_of(edit)}
        for view, leading in zip(judged, self._drawn_leading_to(judged), strict=True):
            time_s, xyxy = view
            showing = [
                box
                for box in leading
                if (view, box.anchor.class_name) in named
                or (time_s == box.anchor.time_s and is_among(xyxy, [box.anchor.xyxy]))
            ]
            showing += [
                box
                for index, search in enumerate(self._searches)
                for box in self._on_sighting[index, search.sighting_under(view)]
                if index == 0 or self.is_correction(box) or search.found_exactly(view)
            ]
            # Whoever draws a box over a sighting that they had dismissed has changed their mind.
            for box in showing:
                if view in wanted or self.is_correction(box):
                    self._join(view, box.anchor.view)

    def _drawn_leading_to(self, views: Sequence[TimedBox]) -> list[list[DrawnBox]]:
        """Returns, for each view, the drawn boxes whose objects are there then, the best first."""
        times_s, moments = np.unique([time_s for time_s, _ in views], return_inverse=True)
        expected = self._expected_boxes(times_s)
        any_in_view = [boxes.any() for boxes in expected]
        return [
            [self._drawn[index] for index in matching_boxes(xyxy, expected[moment])]
            if any_in_view[moment]
            else []
            for (_, xyxy), moment in zip(views, moments.tolist(), strict=True)
        ]

    def _expected_boxes(self, times_s: np.ndarray) -> np.ndarray:
        """Returns times x drawn boxes x 4: where each object is, or an empty box if unknown."""
        moments = {time_s: moment for moment, time_s in enumerate(times_s.tolist())}
        boxes = np.zeros((len(times_s), len(self._drawn), 4), np.float32)
        for index, box in enumerate(self._drawn):
            known = {box.anchor.time_s: box.anchor.xyxy}
            for search in self._searches[:1]:
                known |= search.in_other_stills(box.anchor.view)
            for time_s in known.keys() & moments.keys():
                boxes[moments[time_s], index] = known[time_s]
            if box.propagated:
                first_s, last_s = box.span
                start = bisect_left(times_s, first_s - _PROPAGATION_GAP_S)
                stop = bisect_right(times_s, last_s + _PROPAGATION_GAP_S)
                if start < stop:
                    boxes[start:stop, index] = box.propagated.boxes_at(times_s[start:stop])
        return boxes

    def _join(self, view: TimedBox, other: TimedBox) -> None:
        """Joins two groups, unless that would make one object of two that were told apart."""
        group, others = self._groups[view], self._groups[other]
        if group is others or not any(self._drawn_views.issuperset(g) for g in (group, others)):
            return
        if not any(self._are_side_by_side(a, b) for a in group for b in others):
            group += others
            self._groups |= dict.fromkeys(others, group)

    def _are_side_by_side(self, view: TimedBox, other: TimedBox) -> bool:
        """Two boxes that were drawn in one frame are two objects, however near."""
        both_drawn = self._drawn_views.issuperset((view, other))
        is_size_a_guess = not self._added_views.isdisjoint((view, other))
        may_be_one = is_size_a_guess or are_alike(view[1], other[1])
        return view[0] == other[0] and (both_drawn or not may_be_one)


def _is_dismissal(edit: Edit) -> bool:
    return isinstance(edit, Verdict) and edit.standing == "dismissed"
