"""Decides what became of each object, from the looks at its spot in both flights."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from app.analysis.comparing.evidence import combined, recalibrated
from app.flight.comparing.comparison import Spot, SpotView
from app.flight.comparing.looks import SURE_LOG_ODDS, Look, Search, Subject
from app.flight.comparing.stock import Standing, Stock
from app.flight.store.edits import Anchor, Outcome
from detector.boxes import ious

_DOUBTFUL_LOG_ODDS = 1.5
_UNBOXED_LOG_ODDS = 2.0  # where nothing was detected, the pixels must be this alike
_UNLIKE_LOG_ODDS = -6.0
_OPTIMISM, _LONE_OPTIMISM = 0.6, 0.3  # without a partner, one good match may be of a neighbour
_FAINT_MARGIN = 0.2
_DOUBLE_IOU = 0.65
_MOVING = "It was moving."


@dataclass
class Side:
    """One of the two flights, with the searches for its standing objects, by their rows."""

    stock: Stock
    subjects: dict[int, Subject]
    in_own: dict[int, Search]
    in_other: dict[int, Search]
    left_out: dict[int, str] = field(default_factory=dict)
    """Why each counted sighting that is not stock is not."""
    placed: set[int] = field(default_factory=set)
    """The rows that have been given a spot."""

    @cached_property
    def standing(self) -> dict[int, Standing]:
        return {each.row: each for each in self.stock.standing}

    def looks(self, row: int) -> list[Look]:
        """Returns the looks for an object in the other flight, the most alike first."""
        looks = self.in_other[row].looks if row in self.in_other else []
        return sorted(looks, key=lambda look: -look.log_odds)

    def looks_at(self, row: int, occupant: int) -> list[Look]:
        """Returns those that may show that sighting of the other flight, boxed or not."""
        looks = self.looks(row)
        return [look for look in looks if look.occupant in (occupant, -1) and look.is_placed]

    def own_looks(self, row: int) -> list[Look]:
        """Returns the clear looks for an object in the frames of its own flight that lack it."""
        looks = self.in_own[row].looks if row in self.in_own else []
        return [look for look in looks if look.is_clear]

    def is_cut(self, row: int) -> bool:
        return row in self.standing and self.standing[row].cut

    def may_have_moved(self, row: int) -> bool:
        """Returns whether its own flight saw it too briefly to know that it stood."""
        return self.standing[row].is_brief and not self.own_looks(row)

    def is_waiting(self, row: int) -> bool:
        return row in self.standing and row not in self.left_out and row not in self.placed

    def place(self, row: int) -> SpotView:
        """Returns the view of a sighting, which now has its spot."""
        self.placed.add(row)
        review, subject = self.stock.review, self.subjects.get(row)
        if not subject:
            anchor = replace(review.sightings.clearest_view(row), class_name=self.class_name(row))
            return SpotView(anchor, review.crop(row), review.sightings.number(row))
        anchor = self.anchor(subject.standing.frame, subject.standing.xyxy, self.class_name(row))
        return SpotView(anchor, subject.crop, review.sightings.number(row))

    def view_of(self, look: Look, class_name: str) -> SpotView:
        """Returns what one of its frames shows of the other flight's object's spot."""
        return SpotView(self.anchor(look.frame, look.xyxy, class_name), look.crop)

    def anchor(self, frame: int, xyxy: np.ndarray, class_name: str) -> Anchor:
        return Anchor(self.stock.frames[frame].time_s, tuple(xyxy.tolist()), class_name)

    def class_name(self, row: int) -> str:
        return self.stock.review.sightings.class_name(row)


def decide(before: Side, after: Side) -> list[Spot]:
    """Returns a spot for every counted sighting of either flight, or for each pair of them."""
    for side in (before, after):
        leave_out_what_passed(side)
        _leave_out_false_alarms(side)
        leave_out_doubles(side)
    spots = list(_pairs(before, after))
    for own, other in ((before, after), (after, before)):
        for row in sorted(own.subjects):
            if own.is_waiting(row):
                spot = _alone(own, other, row)
                spots.append(spot if own is before else _mirrored(spot))
    for side in (before, after):
        for row in np.flatnonzero(side.stock.review.counted).tolist():
            if row not in side.placed:
                outcome: Outcome = "not_stock" if row in side.left_out else "unseen"
                reason = side.left_out.get(row, "It has no box in any examined picture.")
                spot = Spot(outcome, side.place(row), None, reason)
                spots.append(spot if side is before else _mirrored(spot))
    return spots


def _mirrored(spot: Spot) -> Spot:
    """Turns a spot that was decided as if its object were the earlier flight's."""
    outcome = "arrived" if spot.outcome == "left" else spot.outcome
    return replace(spot, outcome=outcome, before=spot.after, after=spot.before)


def leave_out_what_passed(side: Side) -> None:
    """Marks what moved, and what was not there when its own flight showed the spot again."""
    side.left_out |= dict.fromkeys(side.stock.moving, _MOVING)
    for row, standing in side.standing.items():
        looks = side.own_looks(row)
        doubt = _DOUBTFUL_LOG_ODDS if standing.is_single else SURE_LOG_ODDS
        if standing.has_jumped and not any(look.log_odds > 0 for look in looks):
            side.left_out[row] = _MOVING
        elif looks and _log_odds(looks) < -doubt:
            side.left_out[row] = "It did not stay on its spot during the flight."


def _leave_out_false_alarms(side: Side) -> None:
    """It needs looks that the flight's detector took part in."""
    for row in side.standing:
        if side.is_waiting(row) and _is_outvoted(side, row, side.own_looks(row)):
            side.left_out[row] = "It was found in one picture, and not in two more that show it."


def _is_outvoted(side: Side, row: int, looks: Sequence[Look]) -> bool:
    """Returns whether a sighting is a false alarm on something that is plainly still there."""
    standing, sightings = side.standing[row], side.stock.review.sightings
    misses = [e for e in looks if e.log_odds >= SURE_LOG_ODDS and e.occupant < 0 and not e.score]
    is_faint = sightings.is_below(row, side.stock.method.threshold + _FAINT_MARGIN)
    return is_faint and standing.is_single and len(misses) > 1


def leave_out_doubles(side: Side) -> None:
    """Of two sightings on one spot, it keeps the one that was seen later, or else the surer."""
    sightings = side.stock.review.sightings
    rows = sightings.surest_first(np.array([*filter(side.is_waiting, side.standing)], int)).tolist()
    rows.sort(key=lambda row: -side.standing[row].last_s)
    # The boxes of those that are kept, by frame: their own flight's, and the other's.
    kept: dict[tuple[bool, int], dict[int, np.ndarray]] = defaultdict(dict)
    for row in rows:
        standing = side.standing[row]
        boxes = {(True, standing.frame): standing.xyxy}
        boxes |= {
            (True, each.frame): each.xyxy for each in side.own_looks(row) if each.log_odds > 0
        }
        boxes |= {(False, each.frame): each.xyxy for each in side.looks(row) if each.is_recognised}
        twins = [look.occupant for look in side.own_looks(row) if look.log_odds >= SURE_LOG_ODDS]
        for key, xyxy in boxes.items():
            overlaps = ious(xyxy[None], np.reshape([*kept[key].values()], (-1, 4)))[0]
            twins += itertools.compress(kept[key], overlaps > _DOUBLE_IOU)
        if twins := [each for each in twins if each != row and side.is_waiting(each)]:
            side.left_out[row] = f"It stands on the same spot as #{sightings.number(twins[0])}."
        else:
            for key, xyxy in boxes.items():
                kept[key][row] = xyxy


def _log_odds(looks: Sequence[Look], optimism: float = _OPTIMISM) -> float:
    differences = [each.view_difference for each in looks]
    return combined([each.log_odds for each in looks], differences, optimism)


def _pairs(before: Side, after: Side) -> Iterator[Spot]:
    """Yields a spot for each two objects that stand on the same ground, the most alike first."""
    looks_of: dict[tuple[int, int], list[Look]] = {}
    for own in (before, after):
        for row in own.subjects:
            for look in own.looks(row):
                if look.occupant >= 0 and look.is_placed:
                    pair = (row, look.occupant) if own is before else (look.occupant, row)
                    looks = before.looks_at(*pair) + after.looks_at(*pair[::-1])
                    looks_of[pair] = [each for each in looks if each.is_legible] or looks
    all_log_odds = recalibrated(
        np.array([_log_odds(looks) for looks in looks_of.values()]),
        np.array([np.mean([e.has_its_colour for e in looks]) > 0.5 for looks in looks_of.values()]),
    )
    ranked = sorted(zip(all_log_odds.tolist(), looks_of, strict=True), reverse=True)
    for log_odds, (earlier, later) in ranked:
        if not (before.is_waiting(earlier) and after.is_waiting(later)):
            continue
        is_cut = before.is_cut(earlier) or after.is_cut(later)
        if log_odds <= 0 and (is_cut or not looks_of[earlier, later][0].is_legible):
            continue
        views = before.place(earlier), after.place(later)
        if aligned := [look for look in before.looks(earlier) if look.occupant == later]:
            views = views[0], replace(views[1], crop=aligned[0].crop)  # turned as the earlier is
        doubtful = abs(log_odds) < _DOUBTFUL_LOG_ODDS
        if log_odds > 0 and is_contested(looks_of[earlier, later]):
            reason = "One view shows it on the same spot, but most do not. It may be a neighbour."
            yield Spot("stayed", *views, reason, doubtful=True)
        elif log_odds > 0:
            yield Spot("stayed", *views, "It looks the same, on the same spot.", doubtful)
        else:
            doubtful |= before.may_have_moved(earlier) or after.may_have_moved(later)
            yield Spot("replaced", *views, "Another object stands on its spot.", doubtful)


def is_contested(looks: Sequence[Look]) -> bool:
    """Returns whether most looks clearly lack the object. On plain ground, the one that has it may
    have slipped onto its twin in the next bay."""
    return sum(each.is_clear and each.log_odds <= -SURE_LOG_ODDS for each in looks) > len(looks) / 2


def _alone(own: Side, other: Side, row: int) -> Spot:
    """Returns the spot of an object that the other flight has no partner for, as if its own flight
    were the earlier."""
    looks, view = own.looks(row), own.place(row)
    if not looks:
        return Spot("unseen", view, None, "The other flight did not see this ground.")
    clear = [look for look in looks if look.is_clear]
    # Something that only passes over the spot says little of it.
    unblocked = [
        look
        for look in clear
        if look.occupant not in other.left_out or look.log_odds >= SURE_LOG_ODDS
    ]
    looks = unblocked or clear or looks
    look, log_odds = looks[0], _log_odds(looks, _LONE_OPTIMISM)
    there = other.view_of(look, view.anchor.class_name)
    if look.is_placed and log_odds > _least_log_odds(look, other):
        return _spot_of_missed(own, other, row, look, (view, there))
    # What is there may be the same, if the picture's edge cuts it or it is a little alike.
    is_glimpsed = other.is_cut(look.occupant) and log_odds > _UNLIKE_LOG_ODDS
    is_glimpsed |= look.occupant >= 0 and log_odds > 0
    if not look.is_clear or own.is_cut(row) or is_glimpsed:
        return Spot("unseen", view, there, "One flight saw this spot too poorly to tell.")
    method = other.stock.method
    found = [each for each in unblocked if (each.found.scores >= method.threshold).any()]
    if len(found) == len(unblocked) > 1 and not look.is_dismissed:
        class_name = method.classes[look.found.class_ids[0]]
        anchor = other.anchor(look.frame, look.found.xyxy[0], class_name)
        reason = "A second look found another object on its spot."
        return Spot("replaced", view, replace(there, anchor=anchor), reason, doubtful=True)
    doubtful = log_odds > -_DOUBTFUL_LOG_ODDS or look.score >= method.threshold
    doubtful |= own.may_have_moved(row)
    return Spot("left", view, there, "The other flight shows its spot without it.", doubtful)


def _least_log_odds(look: Look, other: Side) -> float:
    """Returns how alike the pixels must be for an object to be there after all."""
    if look.occupant in other.left_out:
        return SURE_LOG_ODDS
    return 0 if look.score or look.occupant >= 0 else _UNBOXED_LOG_ODDS


def _spot_of_missed(
    own: Side, other: Side, row: int, look: Look, views: tuple[SpotView, SpotView]
) -> Spot:
    """Returns the spot of an object that is there in both flights, and stock in only its own."""
    if look.is_dismissed:
        if own.stock.review.sightings.decision(row).standing == "confirmed":
            return Spot("left", *views, "You dismissed what stands there in the other flight.")
        return Spot("not_stock", *views, "You dismissed the same thing in the other flight.")
    if look.occupant in other.placed:
        number = other.stock.review.sightings.number(look.occupant)
        return Spot("not_stock", *views, f"It is a second count of the other flight's #{number}.")
    if look.occupant >= 0:
        views = views[0], replace(other.place(look.occupant), crop=look.crop)
    reason = "The other flight did not count it as stock, but a second look shows it there."
    return Spot("stayed", *views, reason, look.log_odds < SURE_LOG_ODDS)
