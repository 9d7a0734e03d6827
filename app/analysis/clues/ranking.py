"""Ranks the spots that the finders linked, and makes one clue of those that several found."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from app.analysis.clues.clue import CLUE_VIEW, Clue
from app.analysis.clues.spots import Spot
from detector.boxes import intersections

_LONE_STILL, _LONE_FRAME = 0.8, 0.3  # what the second view of a spot that has only one counts as
_ALIKE_COLOURS = 7.0
_REPETITION_POWER = 0.15  # so a colour that a hundred spots have counts half
_STEADY_STEPS, _TRAVELLED_LENGTHS = (1, 5), (1, 3)  # from no worth to full worth
_PARALLAX_DISCOUNT = 0.8


@dataclass(frozen=True)
class RankedSpot:
    kind: str
    strength: float
    spot: Spot


def standing_strengths(spots: Sequence[Spot], *, stills: bool) -> np.ndarray:
    """Returns the mean of each spot's two strongest views, since a glint has only one."""
    lone = _LONE_STILL if stills else _LONE_FRAME
    strengths = (sorted(float(blob["strength"]) for blob in spot.blobs) for spot in spots)
    return np.array([(e[-1] + (e[-2] if len(e) > 1 else lone * e[-1])) / 2 for e in strengths])


def uniqueness(spots: Sequence[Spot]) -> np.ndarray:
    """Returns a factor that is less for a colour that many of the flight's spots have, as do the
    flowers of one kind of bush. Each may be alone in its own picture."""
    colours = [max(spot.blobs, key=lambda blob: blob["strength"])["colour"] for spot in spots]
    points = np.reshape(colours, (-1, 3))
    alike = KDTree(points).query_ball_point(points, _ALIKE_COLOURS, return_length=True)
    return alike**-_REPETITION_POWER


def moving_strengths(spots: Sequence[Spot]) -> np.ndarray:
    """Returns each spot's strength as a mover. It must go somewhere at a steady pace, which a
    swaying branch and a wave do not."""

    def strength(spot: Spot) -> float:
        steady = np.interp(spot.steady_steps, _STEADY_STEPS, (0, 1))
        travelled = np.interp(spot.farthest, _TRAVELLED_LENGTHS, (0, 1))
        parallax = _PARALLAX_DISCOUNT * spot.parallax_steps / max(spot.steady_steps, 1)
        usual = np.median([blob["strength"] for blob in spot.blobs])
        seen_clearly = min(usual, np.sqrt(usual))  # past some contrast, the motion says more
        return float(seen_clearly * steady * travelled * (1 - parallax))

    return np.array(list(map(strength, spots)))


def clues_of(ranked: Sequence[RankedSpot]) -> list[tuple[Clue, bytes]]:
    """Returns each clue with its crop, the best first. A spot that overlaps a stronger one in most
    of the pictures that show both is the same clue."""
    groups: list[list[RankedSpot]] = []
    boxes_at: dict[float, list[tuple[np.ndarray, int]]] = defaultdict(list)
    for each in sorted(ranked, key=lambda each: -each.strength):
        views = list(zip(each.spot.times_s, (b["xyxy"] for b in each.spot.blobs), strict=True))
        overlaps: dict[int, dict[float, bool]] = defaultdict(dict)
        for time_s, xyxy in views:
            others = np.reshape([box for box, _ in boxes_at[time_s]], (-1, 4))
            areas_px = intersections(xyxy[None], others)[0]
            for (_, group), area_px in zip(boxes_at[time_s], areas_px, strict=True):
                overlaps[group][time_s] = overlaps[group].get(time_s) or bool(area_px)
        same = (group for group, at in overlaps.items() if 2 * sum(at.values()) > len(at))
        if (group := min(same, default=len(groups))) == len(groups):
            groups.append([])
        groups[group].append(each)
        for time_s, xyxy in views:
            boxes_at[time_s].append((xyxy, group))
    return [(_clue(group), group[0].spot.crop) for group in groups]


def _clue(group: Sequence[RankedSpot]) -> Clue:
    views: dict[float, np.ndarray] = {}
    for each in group:
        pairs = zip(each.spot.times_s, each.spot.blobs, strict=True)
        for time_s, blob in sorted(pairs, key=lambda pair: -pair[1]["strength"]):
            views.setdefault(time_s, blob["xyxy"])
    kind, strength = ", ".join(dict.fromkeys(each.kind for each in group)), group[0].strength
    return Clue(kind, strength / (1 + strength), np.array(list(views.items()), CLUE_VIEW))
