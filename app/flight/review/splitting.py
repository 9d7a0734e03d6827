"""Turns what the operator points at into an edit that splits a sighting, or keeps two apart."""

from itertools import groupby

import numpy as np

from app.flight.review.doubles import Pair
from app.flight.review.drawn import FIRST_DRAWN_TRACK
from app.flight.review.review import Review
from app.flight.store.edits import Anchor, Merge, Split
from app.flight.store.spans import Span
from app.video.files import SAME_TIME_S
from detector.errors import UserError

_NEAR_S = 3.0  # each side of a cut is named by a box within this
_CLEAR_OF_CUT_S = 1.0  # nearer than this, the two objects may still overlap
_CARRIED_MERIT = 0.01  # a carried box has a score of 0


def split_from(review: Review, row: int, time_s: float) -> Split:
    """Returns the edit that makes another object of a sighting from that time on. It cuts a track
    that hopped there, and between two tracks it undoes their link."""
    sightings, cut_s = review.sightings, time_s - SAME_TIME_S
    if sightings.clue(row):
        raise UserError("A clue cannot be split.")
    tracks = sightings.tracks[sightings.track_rows == row]
    by_model = tracks[(tracks["id"] > 0) & (tracks["id"] < FIRST_DRAWN_TRACK)]
    running = by_model[(by_model["first_s"] < cut_s) & (by_model["last_s"] >= cut_s)]
    before, after = tracks[tracks["best_s"] < cut_s], tracks[tracks["best_s"] >= cut_s]
    if len(running):
        track = running[running["clarity"].argmax()]
        anchor = _view_beside(review, track, cut_s, float(track["first_s"]))
        other = _view_beside(review, track, cut_s, float(track["last_s"]))
    elif len(before) and len(after):
        anchor, other = _clearest(review, before), _clearest(review, after)
    else:
        raise UserError(
            f"#{sightings.number(row)} is not seen {'after' if len(before) else 'before'} this "
            "frame. Go to the first frame in which its box is on another object, and split there."
        )
    onwards = float(time_s), review.flight.duration_s
    return Split(anchor, other, (onwards,), _parts(review, row))


def split_off(review: Review, row: int, time_s: float) -> Split:
    """Returns the edit that makes another object of the one track of a sighting that is in view at
    that time. The tracks before and after it stay one."""
    sightings = review.sightings
    tracks = sightings.tracks[sightings.track_rows == row]
    if len(tracks) < 2:
        raise UserError(
            f"#{sightings.number(row)} is in view only once. If its box hops to another object, "
            "split it from that frame on."
        )
    bridge_s = review.examination.bridge_s if review.examination else SAME_TIME_S
    away_s = np.maximum(tracks["first_s"] - time_s, time_s - tracks["last_s"]).clip(min=0)
    if away_s.min() > bridge_s:  # a box can be drawn that far past its track
        raise UserError(
            f"#{sightings.number(row)} is not in view. Go to a frame in which its box is on "
            "another object, and split there."
        )
    is_moved = np.arange(len(tracks)) == np.lexsort((tracks["clarity"], away_s))[0]
    anchor, other = _clearest(review, tracks[~is_moved]), _clearest(review, tracks[is_moved])
    return Split(anchor, other, _spans(tracks, is_moved), _parts(review, row))


def answer(review: Review, pair: Pair, *, same: bool) -> None:
    """Saves whether a doubtful pair of tracks is one object. It is then never offered again."""
    sightings = review.sightings
    rows = sightings.track_rows[[pair.first, pair.second]].tolist()
    first, second = (
        sightings.view_of(sightings.tracks[each]) for each in (pair.first, pair.second)
    )
    if same:
        merge = Merge(sightings.anchor(rows[0]), sightings.anchor(rows[1]), (first, second))
        review.edit(merge, review.crop(rows[0]))
        return
    involved = np.isin(sightings.track_rows, rows)
    spans = _spans(sightings.tracks[involved], review.doubles.side_of_second(pair)[involved])
    review.edit(Split(first, second, spans, _parts(review, rows[0]) if pair.is_joined else ()))


def _clearest(review: Review, tracks: np.ndarray) -> Anchor:
    return review.sightings.view_of(tracks[tracks["clarity"].argmax()])


def _view_beside(review: Review, track: np.ndarray, cut_s: float, end_s: float) -> Anchor:
    """Returns a clear view of a track between a cut and one of its ends."""
    assert review.examination
    best = review.sightings.view_of(track)
    if (best.time_s < cut_s) == (end_s < cut_s):
        return best
    views: dict[Anchor, float] = {}
    for limit_s in (min(max(end_s, cut_s - _NEAR_S), cut_s + _NEAR_S), end_s):
        for frame in review.examination.frames(*sorted((cut_s, limit_s))):
            for box in frame.boxes[frame.boxes["track"] == track["id"]]:
                view = Anchor(frame.time_s, tuple(box["xyxy"].tolist()), best.class_name)
                clear_s = min(abs(frame.time_s - cut_s), _CLEAR_OF_CUT_S)
                views[view] = max(float(box["score"]), _CARRIED_MERIT) * clear_s
        if views:
            return max(views, key=views.__getitem__)
    raise UserError("The box is not seen on both sides of this frame. Split at another.")


def _spans(tracks: np.ndarray, is_moved: np.ndarray) -> tuple[Span, ...]:
    """Returns the time of each run of moved tracks that no other track interrupts."""
    in_order = np.argsort(tracks["first_s"], kind="stable").tolist()
    runs = [tracks[list(run)] for moved, run in groupby(in_order, is_moved.__getitem__) if moved]
    return tuple((float(run["first_s"].min()), float(run["last_s"].max())) for run in runs)


def _parts(review: Review, row: int) -> tuple[Anchor, ...]:
    """Returns an anchor on each thing that edits or positions have put together in a sighting."""
    sightings, parts = review.sightings, review.sightings.anchors(row)
    found = review.examination.tracks() if review.examination else sightings.tracks[:0]
    found = found[np.isin(found["id"], sightings.tracks["id"][sightings.track_rows == row])]
    own = [_clearest(review, found[found["sighting"] == e]) for e in np.unique(found["sighting"])]
    return (*(parts if len(parts) > 1 else ()), *(own if len(own) > 1 else ()))
