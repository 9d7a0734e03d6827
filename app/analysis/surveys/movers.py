"""Links an object that left its place in one still to the one that turned up in a later still."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from app.analysis.surveys.matching import Link, Objects, unlikeness
from app.analysis.surveys.second_looks import Miss
from app.analysis.surveys.survey import Survey
from app.registration.homography import centres, move_boxes, sides
from app.tracking.tracks import JOINED_FROM

_LONGEST_WAIT_S, _SHORTEST_WAIT_S = 20.0, 1.0  # stills with no clock are given no time between
_LENGTHS_A_SECOND = 1.5  # a usual speed for a walker, a cyclist, and a car among houses
_TWIN_ODDS = 4.0  # how much likelier one object is to look just the same than two are


def link_movers(survey: Survey, objects: Objects, misses: Sequence[Miss], least: float) -> None:
    """Links objects whose best view is at least that probable. One qualifies only if a still that
    plainly shows its place no longer, or not yet, shows it there."""
    views = survey.views
    vacated = defaultdict(set)
    for place, presence in misses:
        if place.is_recognised and presence < 0.5:
            vacated[place.view].add(place.still)
    last_in, first_in, empty_in = defaultdict(list), defaultdict(list), {}
    for each in objects.all():
        if views["probability"][list(each.values())].max() >= least:
            first, last = each[min(each)], each[max(each)]
            first_in[min(each)].append(first)
            last_in[max(each)].append(last)
            empty_in[first] = empty_in[last] = set().union(*(vacated[row] for row in each.values()))
    links = []
    for still, leaving in last_in.items():
        for later, homography in sorted(survey.overlaps(still).items()):
            waited_s = survey.stills[later].time_s - survey.stills[still].time_s
            arriving = [row for row in first_in.get(later, ()) if still in empty_in[row]]
            gone = [row for row in leaving if later in empty_in[row]]
            if 0 < waited_s <= _LONGEST_WAIT_S and arriving and gone:
                odds = np.array([_odds_of_moves(survey, row, arriving, homography) for row in gone])
                for first, second, probability in _best_pairs(odds):
                    links.append((gone[first], arriving[second], probability))
                    if probability >= JOINED_FROM:
                        leaving.remove(gone[first])
                        first_in[later].remove(arriving[second])
    objects.link(links)


def _odds_of_moves(survey: Survey, row: int, rows: list[int], homography: np.ndarray) -> np.ndarray:
    """Returns the odds that each view in the later still is that view's object, and not another
    that could as well be anywhere in the picture."""
    own, views = survey.views[row], survey.views[rows]
    time_s, size, _ = survey.stills[views["still"][0]]
    xyxy = move_boxes(homography, own["xyxy"])
    waited_s = max(time_s - survey.stills[own["still"]].time_s, _SHORTEST_WAIT_S)
    variance_px2 = (_LENGTHS_A_SECOND * waited_s * sides(xyxy).max()) ** 2
    away_px2 = ((centres(views["xyxy"]) - centres(xyxy)) ** 2).sum(axis=1)
    odds = size[0] * size[1] / (2 * np.pi * variance_px2) * np.exp(-away_px2 / variance_px2 / 2)
    odds *= _TWIN_ODDS * np.exp(-unlikeness(survey, row, xyxy, views))
    odds *= survey.family_of(views) == survey.family_of(own)
    return np.nan_to_num(odds)


def _best_pairs(odds: np.ndarray) -> list[Link]:
    """Returns the likeliest one-to-one pairs of rows and columns. A pair's probability is that both
    are objects seen twice. It is near enough, for a count, if two walkers side by side swap."""
    rows, columns = linear_sum_assignment(np.log1p(odds), maximize=True)
    # In a crowd, somebody is always near by chance.
    rivals = np.minimum(
        np.count_nonzero(odds > 1, axis=1)[rows], np.count_nonzero(odds > 1, axis=0)[columns]
    )
    probabilities = odds[rows, columns] / (odds[rows, columns] + np.maximum(rivals, 1))
    return list(zip(rows.tolist(), columns.tolist(), probabilities.tolist(), strict=True))
