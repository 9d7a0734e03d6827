"""Looks at the spots of objects in a flight's frames: at the pixels, and with its detector."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.analysis.comparing.evidence import log_odds_among_neighbours
from app.analysis.comparing.footprint import Footprint
from app.analysis.comparing.patches import Pyramid, square_around
from app.analysis.comparing.portraits import Portrait
from app.analysis.comparing.surroundings import Surroundings
from app.analysis.comparing.viewpoints import view_difference
from app.analysis.mosaics import Mosaic
from app.flight.comparing.places import Place
from app.flight.comparing.stock import Standing, Stock
from app.flight.store.examination import ExaminedFrame
from app.flight.store.pictures import crop_of
from app.registration.homography import centres, project, sides
from app.system.threads.progress import OnProgress
from detector.boxes import Detections
from detector.images import Picture

Detect = Callable[[Picture], Detections]
"""Finds the faintest objects in a mosaic."""
SURE_LOG_ODDS = 3.0
_CELL_PX, _WINDOW_LENGTHS, _LEAST_WINDOW_PX = 96, 2.8, 64
_MOST_CELLS = 32
_CROP_PX, _CROP_LENGTHS, _LEAST_CROP_SPAN_PX = 160, 1.9, 40
_NEXT_SPOT_DISTANCE = 1.4
_OTHER_COLOUR_PENALTY = 1.5


@dataclass
class Look:
    """What one frame shows on an object's spot."""

    frame: int
    xyxy: np.ndarray
    """The box that the object would have there."""
    homography: np.ndarray
    view_difference: float
    has_its_colour: bool
    is_recognised: bool
    """Whether the ground around the spot was found."""
    is_legible: bool
    crop: bytes
    log_odds: float = 0.0
    """That the same object stands there, if any does."""
    occupant: int = -1
    """The row of the counted sighting on the spot, or -1."""
    is_dismissed: bool = False
    """Whether the operator has dismissed a sighting on the spot."""
    score: float = 0.0
    """That of the surest box on the spot that is not counted, from either look of the detector."""
    found: Detections = field(default_factory=Detections.empty)
    """What the detector's second look found on the spot: one box at most."""

    @property
    def is_placed(self) -> bool:
        """Whether it is surely of the right spot, by the ground or by the object itself."""
        return self.is_recognised or self.log_odds >= SURE_LOG_ODDS

    @property
    def is_clear(self) -> bool:
        """Whether the object would be seen, if it were there."""
        return self.is_recognised and self.is_legible


class Subject(NamedTuple):
    """A standing object, with all that is needed to know it and its spot again."""

    standing: Standing
    frame: ExaminedFrame
    surroundings: Surroundings
    portrait: Portrait
    crop: bytes


@dataclass
class Search:
    """The looks for one object in one flight."""

    subject: Subject
    places: Sequence[Place]
    looks: list[Look] = field(default_factory=list)


def searches_for(subjects: dict[int, Subject], places: dict[int, list[Place]]) -> dict[int, Search]:
    return {row: Search(subjects[row], own) for row, own in places.items()}


def portray(stock: Stock, objects: Sequence[Standing], progress: OnProgress) -> dict[int, Subject]:
    """Returns a subject for each of those standing objects of a flight, by its row."""
    by_frame, subjects = defaultdict(list), {}
    for standing in objects:
        by_frame[standing.frame].append(standing)
    for index, frame in _decoded(stock, by_frame, progress):
        for standing in by_frame[index]:
            subjects[standing.row] = Subject(
                standing,
                stock.frames[index],
                Surroundings.of(frame, standing.xyxy, stock.views[index]["xyxy"]),
                Portrait.of(frame, standing.xyxy),
                _crop(frame, standing.xyxy, np.eye(3)),
            )
    return subjects


@dataclass
class Looker:
    """Takes looks in one flight."""

    stock: Stock
    detect: Detect | None
    embed: bool
    """Whether the verifier may help to tell objects apart."""

    def take(self, searches: Sequence[Search], progress: OnProgress) -> None:
        """Adds a look to each search, for each of its places."""
        # By the frame to look in, and then by the frame that the object was seen in.
        work: dict[int, dict[int, list[tuple[Search, Place]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for search in searches:
            for place in search.places:
                work[place.frame][id(search.subject.frame)].append((search, place))
        for index, frame in _decoded(self.stock, work, progress):
            looked = [pair for each in work[index].values() for pair in self._look(each, frame)]
            empty = [(each, look) for each, look in looked if look.occupant < 0 and look.is_clear]
            for start in range(0, len(empty), _MOST_CELLS):
                self._detect_at(frame.pixels, empty[start : start + _MOST_CELLS])

    def _look(
        self, searches: Sequence[tuple[Search, Place]], frame: Pyramid
    ) -> Iterator[tuple[Subject, Look]]:
        """Looks in a frame for objects that share their own frame."""
        subjects, looks, likenesses = [search.subject for search, _ in searches], [], []
        for subject, (search, place) in zip(subjects, searches, strict=True):
            boxes, footprint = self.stock.views[place.frame]["xyxy"], subject.portrait.footprint
            homography, is_recognised = subject.surroundings.find_in(
                frame, boxes, place.rough, place.reaches
            )
            likeness = subject.portrait.compare(frame, homography, place.rough, embed=self.embed)
            look = Look(
                place.frame,
                footprint.box_in(homography),
                homography,
                view_difference(place.rough, subject.frame.size, frame.size, footprint.middle),
                likeness.colour_penalty < _OTHER_COLOUR_PENALTY,
                is_recognised,
                likeness.is_legible,
                _crop(frame, subject.standing.xyxy, homography),
            )
            search.looks.append(look)
            looks.append(look)
            likenesses.append(likeness)
        points = np.array([each.portrait.footprint.middle for each in subjects])
        log_odds = log_odds_among_neighbours(likenesses, [e.view_difference for e in looks], points)
        for index, (subject, look) in enumerate(zip(subjects, looks, strict=True)):
            look.log_odds = log_odds[index]
            self._find_occupant(subject.portrait.footprint, look, likenesses[index].homography)
            yield subject, look

    def _find_occupant(self, footprint: Footprint, look: Look, matched: np.ndarray) -> None:
        """Adds to a look what the examination has on the spot."""
        views, sightings = self.stock.views[look.frame], self.stock.review.sightings
        distances = footprint.distances(look.homography, views["xyxy"])
        to_match = footprint.distances(matched, views["xyxy"])
        if look.log_odds > 0 and to_match.min(initial=np.inf) <= 1:
            if distances[to_match.argmin()] > _NEXT_SPOT_DISTANCE:
                look.log_odds = 0  # what it matched is its neighbour
            else:
                distances = to_match
        if distances.min(initial=np.inf) <= 1:
            look.occupant = int(views["row"][distances.argmin()])
            return
        boxes = self.stock.frames[look.frame].boxes
        boxes = boxes[footprint.distances(look.homography, boxes["xyxy"]) <= 1]
        rows = sightings.rows_of_tracks(boxes["track"])
        look.is_dismissed = bool(sightings.having("dismissed")[rows[rows >= 0]].any())
        look.score = float(boxes["score"].max(initial=0))

    def _detect_at(self, pixels: Picture, spots: Sequence[tuple[Subject, Look]]) -> None:
        """Runs the detector on a window around each spot, at the scale that suits it best."""
        if not self.detect:
            return
        expected = np.array([look.xyxy for _, look in spots])
        windows_px = np.maximum(_WINDOW_LENGTHS * sides(expected).max(axis=1), _LEAST_WINDOW_PX)
        mosaic = Mosaic.around(pixels, centres(expected), windows_px, _CELL_PX)
        found, cells, _ = mosaic.boxes_in_frame(self.detect(mosaic.pixels), pixels)
        for cell, (subject, look) in enumerate(spots):
            own = found[cells == cell]
            own = own[subject.portrait.footprint.distances(look.homography, own.xyxy) <= 1]
            look.found = own[np.argsort(-own.scores)[:1]]
            look.score = float(own.scores.max(initial=look.score))


def _decoded(
    stock: Stock, work: Mapping[int, object], progress: OnProgress
) -> Iterator[tuple[int, Pyramid]]:
    """Yields the sampled frames that have any work, in order of time."""
    if not work:
        return
    indexes = sorted(work, key=stock.times_s.__getitem__)
    with stock.review.flight.footage() as footage:
        for done, index in enumerate(indexes):
            progress(done / len(indexes))
            yield index, Pyramid(footage.shot_at(stock.frames[index].time_s).pixels)


def _crop(frame: Pyramid, xyxy: np.ndarray, homography: np.ndarray) -> bytes:
    """Returns a JPEG of a box, from the frame that a homography maps it into."""
    span_px = max(_CROP_LENGTHS * sides(xyxy).max(), _LEAST_CROP_SPAN_PX)
    to_box = square_around(centres(xyxy), complex(span_px / _CROP_PX), _CROP_PX)
    pixels, valid = frame.cut(homography @ to_box, _CROP_PX)
    corners = project(np.linalg.inv(to_box), xyxy.reshape(2, 2))
    return crop_of(pixels * valid[..., None], corners.ravel(), _CROP_PX)
