"""Lays the operator's corrections and the zones over the spots that were computed."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from app.flight.comparing.comparison import Spot, SpotView
from app.flight.review.review import Review
from app.flight.store.edits import Anchor, EditLog, Outcome, SpotCorrection
from app.registration.homography import centres, project

Reviews = tuple[Review, Review]
"""The earlier flight, and the later."""
_SHARES: dict[Outcome | None, Sequence[Outcome | None]] = {
    "stayed": ("not_stock", "stayed"),
    "left": ("left", "not_stock"),
    "arrived": ("not_stock", "arrived"),
    "replaced": ("left", "arrived"),
    "unseen": ("not_stock", "unseen"),
    "not_stock": ("not_stock", "not_stock"),
    None: (None, None),
}
"""After a new examination, the two objects of a corrected spot can have a spot each. These outcomes
for the earlier and the later then give the same counts."""


def correction_of(reviews: Reviews, spot: Spot, outcome: Outcome | None) -> SpotCorrection:
    """Returns the edit that gives a spot an outcome. It belongs in the later flight."""
    before, after = (_anchor(review, view) for review, view in _sides(reviews, spot))
    return SpotCorrection(reviews[0].flight.facts.id, before, after, outcome)


def corrected(reviews: Reviews, spots: Sequence[Spot]) -> list[Spot]:
    """Gives each spot the outcome of the last correction that names a sighting on it."""
    indexes = {
        (side, view.sighting): index
        for index, spot in enumerate(spots)
        for side, view in enumerate((spot.before, spot.after))
        if view and view.sighting
    }
    result, earlier_id = list(spots), reviews[0].flight.facts.id
    for edit in EditLog(reviews[1].flight.database).read().values():
        if isinstance(edit, SpotCorrection) and edit.earlier_flight == earlier_id:
            named = list(dict.fromkeys(_named(reviews, edit, indexes)))
            outcomes = _SHARES[edit.outcome] if len(named) > 1 else [edit.outcome]
            for index, outcome in zip(named, outcomes, strict=False):
                result[index] = spots[index].corrected_to(outcome) if outcome else spots[index]
    return result


def with_confirmations(reviews: Reviews, spots: Sequence[Spot]) -> list[Spot]:
    """Marks the views of the sightings that the operator confirmed."""
    earlier, later = (
        set(each.sightings.records["sighting"][each.sightings.having("confirmed")].tolist())
        for each in reviews
    )

    def marked(view: SpotView | None, numbers: set[int]) -> SpotView | None:
        return view and replace(view, confirmed=view.sighting in numbers)

    return [
        replace(spot, before=marked(spot.before, earlier), after=marked(spot.after, later))
        for spot in spots
    ]


def in_zones(reviews: Reviews, spots: Sequence[Spot]) -> tuple[list[Spot], list[str]]:
    """Returns the spots with their zones, and all zones' names. Where both flights have a zone of
    one name, the later flight's counts for all that it saw."""
    zones = [
        {each.name: each for each in review.lines_and_zones.values() if not each.is_line}
        for review in reviews
    ]
    names, result = list(zones[0] | zones[1]), []
    for spot in spots:
        is_inside: dict[str, bool] = {}
        for (review, view), own in zip(_sides(reviews, spot), zones, strict=True):
            if own and view and (pose := review.pose_at(view.anchor.time_s)):
                middle = centres(np.array([view.anchor.xyxy]))
                for name, zone in own.items():
                    if (to_zone := review.to_shape(zone, view.anchor.time_s, pose)) is not None:
                        is_inside[name] = bool(zone.contains(project(to_zone, middle))[0])
        result.append(replace(spot, zones=tuple(name for name in names if is_inside.get(name))))
    return result, names


def _sides(reviews: Reviews, spot: Spot) -> list[tuple[Review, SpotView | None]]:
    return [(reviews[0], spot.before), (reviews[1], spot.after)]


def _anchor(review: Review, view: SpotView | None) -> Anchor | None:
    row = review.sightings.row_of(view.sighting) if view and view.sighting else -1
    return review.sightings.anchor(row) if row >= 0 else None


def _named(
    reviews: Reviews, edit: SpotCorrection, indexes: dict[tuple[int, int], int]
) -> list[int]:
    """Returns the index of the spot of each sighting that an edit names, the earlier one first."""
    named = []
    for side, anchor in enumerate((edit.before, edit.after)):
        if anchor and (row := reviews[side].row_at(anchor)) >= 0:
            named.append(indexes.get((side, reviews[side].sightings.number(row)), -1))
    return [index for index in named if index >= 0]
