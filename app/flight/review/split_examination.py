"""Applies the operator's splits to an examination's tracks, before any other edit is applied.

The result reads like an examination whose tracker had made no such mistake, so the code that
draws, counts and exports needs to know nothing of splits.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from app.flight.review.anchoring import TrackSearch
from app.flight.review.drawn import DrawnBox
from app.flight.store.edits import Anchor, Split, TimedBox
from app.flight.store.examination import Examination, ExaminedFrame
from app.flight.store.labels import Box
from app.flight.store.spans import Span
from app.video.files import SAME_TIME_S

FIRST_CUT_TRACK = 2**30
"""The pieces of cut tracks take their ids from here, above any that a tracker gives."""
_LONGEST_GAP_S = 5.0  # between two boxes of a track


class SplitExamination(Examination):
    """An examination in which a split sighting is two, and so is a track that was cut."""

    def __init__(self, stored: TrackSearch, splits: Mapping[int, Split]) -> None:
        """`splits` are by edit id, the oldest first."""
        vars(self).update(vars(stored.examination))
        self.stored, self._tracks = stored, stored.tracks.copy()
        self._pieces: dict[int, list[tuple[float, int]]] = {}
        """For each stored track that was cut, the time at which each piece starts, and its id."""
        self._origins: dict[int, int] = {}
        """The stored track that each piece was cut from."""
        self._clearest_pieces: dict[int, int] = {}
        """The same, for only the pieces that hold the stored track's clearest view."""
        self._divided: list[Span] = []
        """The time of each track of the sightings that were divided."""
        for edit_id, split in splits.items():
            self._apply(split, FIRST_CUT_TRACK + 2 * edit_id)

    @property
    def is_provisional(self) -> bool:
        return self.is_first_pass or not self.finished

    def piece_at(self, track: int, time_s: float) -> int:
        """Returns the id that a stored track has at that time."""
        if not (pieces := self._pieces.get(track)):
            return track
        return pieces[bisect_right(pieces, (time_s, math.inf)) - 1][1]

    def track_under(self, view: TimedBox) -> int | None:
        track = self.stored.track_under(view)
        return track and self.piece_at(track, view[0])

    def differs_during(self, span: Span) -> bool:
        """Returns whether a sighting that was divided is in view at any time in the span."""
        return any(first_s <= span[1] and last_s >= span[0] for first_s, last_s in self._divided)

    def tracks(self) -> np.ndarray:
        return self._tracks

    def links(self) -> np.ndarray:
        """A link to a cut track goes to the piece that is nearest in time to its other track."""
        links, stored, cut = super().links(), self.stored.tracks, list(self._pieces)
        for index in np.flatnonzero(np.isin(links["first"], cut) | np.isin(links["second"], cut)):
            first, second, probability = links[index].item()
            first_s, second_s = stored["best_s"][np.searchsorted(stored["id"], [first, second])]
            links[index] = (
                self.piece_at(first, second_s),
                self.piece_at(second, first_s),
                probability,
            )
        return links

    def pages(self, *span: float, **options: Any) -> Iterator[list[ExaminedFrame]]:
        for page in super().pages(*span, **options):
            yield list(map(self._relabelled, page)) if self._pieces else page

    def sample(self, step_s: float) -> list[ExaminedFrame]:
        return list(map(self._relabelled, super().sample(step_s)))

    def crop(self, track: int) -> bytes:
        """Of the pieces of a cut track, only the one with its clearest view has its crop."""
        return super().crop(self._clearest_pieces.get(track, track))

    def seen_live(self) -> list[int] | None:
        if (seen := super().seen_live()) is None:
            return None
        return seen + [piece for piece, origin in self._origins.items() if origin in seen]

    def _relabelled(self, frame: ExaminedFrame) -> ExaminedFrame:
        """Returns a frame of the stored examination with the ids that its tracks have here."""
        if not self._pieces or self._pieces.keys().isdisjoint(frame.boxes["track"].tolist()):
            return frame
        boxes = frame.boxes.copy()
        boxes["track"] = [self.piece_at(track, frame.time_s) for track in boxes["track"].tolist()]
        return replace(frame, boxes=boxes)

    def _index_under(self, anchor: Anchor) -> int | None:
        track = self.track_under(anchor.view)
        return bisect_right(self._tracks["id"], track) - 1 if track else None

    def _apply(self, split: Split, new_id: int) -> None:
        """Divides the sighting that holds both of a split's views, if this examination has one."""
        stays, moves = self._index_under(split.anchor), self._index_under(split.other)
        if stays is not None and stays == moves:
            if split.anchor.time_s == split.other.time_s:
                return
            self._cut(stays, split, new_id)
            stays, moves = self._index_under(split.anchor), self._index_under(split.other)
        tracks, sightings = self._tracks, self._tracks["sighting"]
        is_one = stays is not None and moves is not None and sightings[stays] == sightings[moves]
        if not (is_one or split.parts):
            return
        under = [stays, moves, *map(self._index_under, split.parts)]
        held = sightings[[index for index in under if index is not None]]
        members = np.flatnonzero(np.isin(sightings, held))
        self._divided += tracks[["first_s", "last_s"]][members].tolist()
        middles_s = (tracks["first_s"][members] + tracks["last_s"][members]) / 2
        is_moved = np.array([split.covers(time_s) for time_s in middles_s.tolist()], bool)
        is_moved = (is_moved | (members == moves)) & (members != stays)
        kept, moved = members[~is_moved], members[is_moved]
        # A part that was a sighting of its own before a merge gets its old number back.
        moved_id = np.setdiff1d(sightings[moved], sightings[kept]).min(initial=new_id)
        sightings[kept], sightings[moved] = sightings[kept].min(initial=new_id), moved_id

    def _cut(self, index: int, split: Split, new_id: int) -> None:
        """Replaces a track with two pieces, each of which holds one of the split's views."""
        views = sorted((split.anchor, split.other), key=lambda anchor: anchor.time_s)
        whole, cut_s = self._tracks[index], _cut_time(split)
        track = int(whole["id"])
        near = self.frames(cut_s - _LONGEST_GAP_S, cut_s + _LONGEST_GAP_S)
        times_s = [frame.time_s for frame in near if track in frame.boxes["track"]]
        times_s += [view.time_s for view in views]

        pieces = np.array([whole, whole])
        pieces["id"] = new_id, new_id + 1
        pieces["last_s"][0] = max(time_s for time_s in times_s if time_s < cut_s)
        pieces["first_s"][1] = min(time_s for time_s in times_s if time_s >= cut_s)
        without_best = int(whole["best_s"] < cut_s)
        pieces["best_s"][without_best], pieces["best_xyxy"][without_best] = views[without_best].view
        self._tracks = np.concatenate([np.delete(self._tracks, index), pieces])

        origin = self._origins.get(track, track)
        self._origins |= {new_id: origin, new_id + 1: origin}
        self._clearest_pieces[new_id + 1 - without_best] = self._clearest_pieces.get(track, track)
        starts_s = {piece: time_s for time_s, piece in self._pieces.get(origin, [])}
        starts_s |= {new_id: starts_s.pop(track, -math.inf), new_id + 1: cut_s}
        self._pieces[origin] = sorted((time_s, piece) for piece, time_s in starts_s.items())


class SplitSearch(TrackSearch):
    """Looks up tracks in a split examination, with the answers cached for the stored one."""

    examination: SplitExamination

    def track_under(self, view: TimedBox) -> int | None:
        return self.examination.track_under(view)

    def found_exactly(self, view: TimedBox, *, rounded: bool = False) -> bool:
        return self.examination.stored.found_exactly(view, rounded=rounded)

    def tracks_along(self, drawn: DrawnBox) -> list[int]:
        first_s, last_s = (-math.inf, math.inf) if self._stills else drawn.span
        if self.examination.differs_during((first_s - _LONGEST_GAP_S, last_s + _LONGEST_GAP_S)):
            return super().tracks_along(drawn)
        return self.examination.stored.tracks_along(drawn)

    def in_other_stills(self, view: TimedBox) -> dict[float, Box]:
        return self.examination.stored.in_other_stills(view)

    @cached_property
    def links(self) -> np.ndarray:
        return self.examination.links()

    def holds_for(self, examination: SplitExamination) -> bool:
        """Returns whether that examination has the same tracks, so that this search serves it."""
        is_same_source = examination.stored is self.examination.stored
        return is_same_source and examination.tracks().tobytes() == self.tracks.tobytes()


def _cut_time(split: Split) -> float:
    """Returns the edge of the split's spans that lies between its two views."""
    earlier_s, later_s = sorted((split.anchor.time_s, split.other.time_s))
    edges_s = [
        edge_s
        for start_s, end_s in split.spans
        for edge_s in (start_s - SAME_TIME_S, end_s + SAME_TIME_S)
        if earlier_s < edge_s <= later_s
    ]
    return min(edges_s, key=lambda edge_s: abs(edge_s - split.other.time_s), default=later_s)
