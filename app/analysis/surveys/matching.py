"""Decides which views in a survey's stills are of one object that stood still."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.special import expit

from app.analysis.surveys.survey import Place, Survey
from app.registration.homography import centres, sides
from app.system.threads.progress import OnProgress
from app.tracking.observations import colour_distance
from app.tracking.tracks import DOUBTFUL, JOINED_FROM
from detector.boxes import areas, intersections

_SAME_PLACE_LOG_ODDS = 5.0
_UNRECOGNISED_LOG_ODDS = 2.0  # where only the rough link between the stills gives the place
_REACH = 0.33  # in lengths; cars in neighbouring bays are 0.55 apart
_PLACE_ERROR, _ROUGH_ERROR = 0.003, 0.02  # of the picture's longer side
_SIZE_CHANGE, _COLOUR_CHANGE = np.log(1.9), 1.4  # either leaves even odds in the very same place
_CUT_SHARE = 0.2  # how much a difference says if the edge has cut one of the boxes
_DOUBLE_OVERLAP, _LEAST_DOUBLE_AREA = 0.7, 0.25
_SURENESS_MERIT = 0.5
_EMBEDDING_DISTANCES, _EMBEDDING_LOG_ODDS = (0.15, 0.33), (0, 2.5)  # of one object, and of two
_OTHER_FAMILY_LOG_ODDS = -2.5

Link = tuple[int, int, float]
"""The rows of two views, and the probability that they are of one object."""


class Objects:
    """Groups views into objects, of which none is ever twice in one still."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._groups: dict[int, dict[int, int]] = {}
        self.links: list[Link] = []
        self.places: dict[int, list[Place]] = {}
        """For each view that was looked for in the other stills, its places there."""

    def views_of(self, row: int) -> dict[int, int]:
        """Returns the rows of all views of that view's object, by their stills."""
        return self._groups.get(row) or {int(self._survey.views["still"][row]): row}

    def all(self) -> list[dict[int, int]]:
        """Returns the views of each object that was looked for, in the order of that."""
        return list(
            {min(group.values()): group for group in map(self.views_of, self.places)}.values()
        )

    def is_known(self, row: int) -> bool:
        return row in self._groups or row in self.places

    def link(self, links: Iterable[Link]) -> None:
        """Joins the objects of each likely link, and keeps the doubtful ones. The likeliest go
        first, and of two that are about as likely, the one to the surer view."""
        sureness = self._survey.views["probability"]
        ranked = sorted(links, key=lambda link: -link[2] - _SURENESS_MERIT * sureness[link[1]])
        for first, second, probability in ranked:
            larger, smaller = sorted(map(self.views_of, (first, second)), key=len, reverse=True)
            if probability < DOUBTFUL[0] or any(still in larger for still in smaller):
                continue
            self.links.append((first, second, probability))
            if probability >= JOINED_FROM:
                larger |= smaller
                self._groups |= dict.fromkeys([first, second, *smaller.values()], larger)


def find_doubles(survey: Survey) -> np.ndarray:
    """Marks the views that lie on a surer one of their family in the same still, as when a van is
    boxed as a car and as a truck, or a row of cars as a bus."""
    is_double = np.zeros(len(survey.views), bool)
    for rows in survey.rows_in:
        views = survey.views[rows]
        xyxy, families = views["xyxy"], survey.family_of(views)
        own_areas = areas(xyxy)[:, None]
        yields = intersections(xyxy, xyxy) > _DOUBLE_OVERLAP * np.minimum(own_areas, own_areas.T)
        yields &= own_areas > _LEAST_DOUBLE_AREA * own_areas.T
        yields &= views["probability"][:, None] < views["probability"]
        is_double[rows] = (yields & (families[:, None] == families)).any(axis=1)
    return is_double


def match_standing(survey: Survey, rounds: Sequence[np.ndarray], progress: OnProgress) -> Objects:
    """Looks for views in the other stills, and links them to the views that lie there.

    Each round marks some of the views. One is looked for only if no other has led to it, so the
    clearest should be in the first round. The last must hold all of the others.
    """
    objects, still_count = Objects(survey), len(survey.stills)
    for done, is_wanted in enumerate(rounds):
        for still, own in enumerate(survey.rows_in):
            progress((done + still / still_count) / len(rounds))
            rows = np.array([row for row in own if is_wanted[row] and not objects.is_known(row)])
            objects.places |= {row: [] for row in rows.tolist()}
            links = []
            for other, rough in survey.overlaps(still).items() if len(rows) else ():
                for place in survey.places(rows, other, rough):
                    objects.places[place.view].append(place)
                    links += _links_at(survey, place, rounds[-1])
            objects.link(links)
    return objects


def same_object_probabilities(survey: Survey, place: Place, views: np.ndarray) -> np.ndarray:
    """Returns how likely each of these views in the place's still is to be of its object."""
    own, picture_px = survey.views[place.view], max(survey.stills[place.still].size)
    length_px, lengths_px = sides(place.xyxy).max(), sides(views["xyxy"]).max(axis=1)
    # A part of an object, which the edge has cut, may lie anywhere within the whole of it.
    slack_px = np.abs(lengths_px - length_px) / 2 * (views["cut"] | own["cut"])
    away_px = np.linalg.norm(centres(views["xyxy"]) - centres(place.xyxy), axis=1) - slack_px
    reach_px = np.hypot(
        _REACH * _looseness(survey, own) * np.maximum(length_px, lengths_px),
        picture_px * np.interp(place.certainty, (0, 1), (_ROUGH_ERROR, _PLACE_ERROR)),
    )
    log_odds = np.interp(place.certainty, (0, 1), (_UNRECOGNISED_LOG_ODDS, _SAME_PLACE_LOG_ODDS))
    log_odds -= _SAME_PLACE_LOG_ODDS * (away_px.clip(min=0) / reach_px) ** 2
    log_odds -= unlikeness(survey, place.view, place.xyxy, views)
    log_odds += _OTHER_FAMILY_LOG_ODDS * (survey.family_of(views) != survey.family_of(own))
    return expit(log_odds)


def unlikeness(survey: Survey, row: int, xyxy: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Returns the log-odds that views lose for differing in size, colour and embedding from that
    view, whose box would be `xyxy` in their still."""
    own = survey.views[row]
    resized = np.log(sides(views["xyxy"]).max(axis=1).clip(min=1) / sides(xyxy).max())
    recoloured = colour_distance(views["colour"], own["colour"])
    changes = (resized / _SIZE_CHANGE) ** 2 + (recoloured / _COLOUR_CHANGE) ** 2
    by_pixels = _SAME_PLACE_LOG_ODDS * changes / _looseness(survey, own)
    distances = survey.embedding_distances(own, views)
    by_embedding = np.nan_to_num(np.interp(distances, _EMBEDDING_DISTANCES, _EMBEDDING_LOG_ODDS))
    return (by_pixels + by_embedding) * np.where(views["cut"] | own["cut"], _CUT_SHARE, 1)


def _looseness(survey: Survey, view: np.ndarray) -> float:
    """A person leans another way in each still, and shows other clothes."""
    return 2.0 if survey.family_of(view) == "person" else 1.0


def _links_at(survey: Survey, place: Place, is_wanted: np.ndarray) -> list[Link]:
    """Returns the links to the views at a place. A view that is too faint to be looked for itself
    is taken only if it fits, and no other does."""
    rows = survey.rows_near(place)
    if not len(rows):
        return []
    views, is_wanted = survey.views[rows], is_wanted[rows]
    probabilities = same_object_probabilities(survey, place, views)
    fits = probabilities >= JOINED_FROM
    fits &= survey.family_of(views) == survey.family_of(survey.views[place.view])
    kept = is_wanted & (probabilities >= DOUBTFUL[0])
    if place.is_recognised and not (fits & is_wanted).any():
        kept |= fits
    pairs = zip(rows[kept].tolist(), probabilities[kept].tolist(), strict=True)
    return [(place.view, row, probability) for row, probability in pairs]
