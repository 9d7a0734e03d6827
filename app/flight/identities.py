"""Decides which of a person's anchors and drawn boxes are views of one object.

Two anchors are two objects unless the person was shown them as one. The examination on show has no
say in that, so examining again can never make one verdict overrule another.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice

from app.flight.anchoring import TrackSearch, are_alike
from app.flight.drawn import DrawnBox
from app.flight.edits import Edit, Verdict, View, anchors_of
from app.flight.labels import Box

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
        self._along = {box.track: [each.sightings_along(box) for each in searches] for box in drawn}
        self._join_drawn(drawn)
        wanted = {a.view for e in edits.values() if not _is_dismissal(e) for a in anchors_of(e)}
        for view in judged if drawn else ():
            # Whoever draws a box over a sighting that they had dismissed has changed their mind.
            for box in self._boxes_showing(view, drawn):
                if view in wanted or self.is_correction(box):
                    self._join(view, box.anchor.view)

    def first_view(self, view: View) -> View:
        """The one view that stands for all those of the same object."""
        return self._groups[view][0]

    def is_correction(self, box: DrawnBox) -> bool:
        """Whether it was made by moving or relabelling a model's box."""
        return box.track in self._corrections

    def _join_repeated_answers(self, judged: Sequence[View]) -> None:
        """An edit takes the anchor that its sighting already has. Alerts do not, and nor did the
        first engine, so there one sighting can have been given several."""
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

    def _join_drawn(self, drawn: Sequence[DrawnBox]) -> None:
        """Boxes are of one object if the trail of one leads to the other, or a track does."""
        for time_s, same_frame in groupby(drawn, key=lambda box: box.anchor.time_s):
            others = [box for box in drawn if box.anchor.time_s != time_s]
            expected = [(other, self._expected_at(other, time_s)) for other in others]
            for box in same_frame:
                for other, xyxy in expected:
                    if are_alike(xyxy, box.anchor.xyxy) or self._share_a_sighting(box, other):
                        self._join(other.anchor.view, box.anchor.view)

    def _share_a_sighting(self, box: DrawnBox, other: DrawnBox) -> bool:
        """By the first examination, which no later one changes, or by any if one was corrected."""
        corrected = self.is_correction(box) or self.is_correction(other)
        pairs = zip(self._along[box.track], self._along[other.track], strict=True)
        return any(own & its for own, its in islice(pairs, None if corrected else 1))

    def _boxes_showing(self, view: View, drawn: Sequence[DrawnBox]) -> Iterator[DrawnBox]:
        under = [
            (search.sighting_under(view), index == 0 or search.found_exactly(view))
            for index, search in enumerate(self._searches)
        ]
        for box in drawn:
            if any(
                sighting in along and (was_shown or self.is_correction(box))
                for (sighting, was_shown), along in zip(under, self._along[box.track], strict=True)
            ) or are_alike(self._expected_at(box, view[0]), view[1]):
                yield box

    def _expected_at(self, box: DrawnBox, time_s: float) -> Box | None:
        stills = self._searches[0].in_other_stills(box.anchor.view) if self._searches else {}
        return stills.get(time_s) or box.box_at(time_s, _CUT_TRAIL_S if box.trail else 0)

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
