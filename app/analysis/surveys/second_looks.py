"""Looks again where an object should be in a still that has no box for it.

The detector is run on a small window there, since that ground may not have been searched closely.
If it finds nothing, the pixels are compared. A rock that is plainly there, and is now taken for no
person, counts against the box that it got elsewhere. A walker who has gone does not.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from app.analysis.mosaics import Mosaic
from app.analysis.surveys.matching import Objects, same_object_probabilities
from app.analysis.surveys.survey import VIEW, Place, Survey
from app.registration.homography import centres, sides, translation, within
from app.system.threads.progress import OnProgress
from app.tracking.observations import colours_of, cut_sides
from app.tracking.tracks import JOINED_FROM
from detector.boxes import Detections, ious
from detector.images import Picture

_MOST_LOOKS = 6  # for one object
_CELL_PX, _WINDOW_LENGTHS = 96, 2.8  # so that the detector sees each object 34 pixels long
_LEAST_WINDOW_PX = 64
_TAKEN_IOU = 0.4
_PATCH_PX, _SEARCH_PX, _SHADING_PX = 16, 8, 2.5
_UNLIKE, _ALIKE = 0.3, 0.55  # the correlation that other ground reaches, and that the same does


class Miss(NamedTuple):
    """A still that covers an object's place, and in which the detector does not find it."""

    place: Place
    presence: float
    """From 0 if something else is seen there, to 1 if the same thing plainly is."""


@dataclass
class SecondLooks:
    survey: Survey
    objects: Objects
    pictures_of: Callable[[Sequence[int]], Iterable[Picture]]
    detect: Callable[[Picture], Detections] | None
    """Without it, the pixels are only compared."""
    add_boxes: Callable[[int, Picture, Detections], np.ndarray]
    """Judges and keeps new boxes of a still, and returns a VIEW for each."""

    def take(self, rows: Sequence[int], progress: OnProgress) -> list[Miss]:
        """Looks for these views' objects. What it finds joins them, and it returns the rest."""
        places = [place for row in rows for place in self._unseen_places(row)]
        hidden = [Miss(place, 0) for place in places if not place.is_recognised]
        looks_in, sources_in = defaultdict(list), defaultdict(set)
        for place in filter(lambda place: place.is_recognised, places):
            looks_in[place.still].append(place)
            sources_in[int(self.survey.views["still"][place.view])].add(place.view)
        stills, patches, missed = sorted({*looks_in, *sources_in}), {}, []
        for done, (still, pixels) in enumerate(zip(stills, self.pictures_of(stills), strict=True)):
            progress(done / len(stills))
            for row in sources_in[still]:
                patches[row] = _patch(pixels, self.survey.views["xyxy"][row], np.eye(3))
            self._detect_at(still, pixels, looks_in[still])
            for place in looks_in[still]:
                if still not in self.objects.views_of(place.view):
                    xyxy = self.survey.views["xyxy"][place.view]
                    missed.append((place, _patch(pixels, xyxy, place.homography)))
        return hidden + [
            Miss(place, _presence(patches[place.view], around)) for place, around in missed
        ]

    def _unseen_places(self, row: int) -> list[Place]:
        seen_in = self.objects.views_of(row)
        places = [
            place
            for place in self.objects.places[row]
            if place.still not in seen_in
            and within(centres(place.xyxy), self.survey.stills[place.still].size)
        ]
        own_still = self.survey.views["still"][row]
        places.sort(key=lambda place: (not place.is_recognised, abs(place.still - own_still)))
        return places[:_MOST_LOOKS]

    def _detect_at(self, still: int, pixels: Picture, places: Sequence[Place]) -> None:
        if not (places and self.detect):
            return
        survey, expected = self.survey, np.array([place.xyxy for place in places])
        windows_px = np.maximum(_WINDOW_LENGTHS * sides(expected).max(axis=1), _LEAST_WINDOW_PX)
        mosaic = Mosaic.around(pixels, centres(expected), windows_px, _CELL_PX)
        found, cells, _ = mosaic.boxes_in_frame(self.detect(mosaic.pixels), pixels)
        taken, boxes, matches = survey.views[survey.rows_in[still]], [], []
        for cell, place in enumerate(places):
            own = found[cells == cell]
            views = views_in(still, pixels, own)
            probabilities = self._fits(place, views, taken)
            if len(fitting := np.flatnonzero(probabilities >= JOINED_FROM)):
                best = fitting[[own.scores[fitting].argmax()]]
                taken = np.append(taken, views[best])
                boxes.append(own[best])
                matches.append((place.view, probabilities[best].item()))
        if boxes:
            rows = survey.add(self.add_boxes(still, pixels, Detections.join(boxes)))
            self.objects.link(
                (view, row, probability)
                for (view, probability), row in zip(matches, rows, strict=True)
            )

    def _fits(self, place: Place, views: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """Returns how likely each new view is to be of the place's object. It is 0 for one of
        another family, and for one that the still has a box for already."""
        survey = self.survey
        family = survey.family_of(survey.views[place.view])
        rivals = taken[survey.family_of(taken) == family]
        is_free = (ious(views["xyxy"], rivals["xyxy"]) < _TAKEN_IOU).all(axis=1)
        is_kin = survey.family_of(views) == family
        return same_object_probabilities(survey, place, views) * (is_free & is_kin)


def views_in(still: int, pixels: Picture, found: Detections) -> np.ndarray:
    """Returns a VIEW of each box, with the detector's class and score."""
    views = np.zeros(len(found), VIEW)
    views["still"], views["xyxy"], views["embedding"] = still, found.xyxy, -1
    views["cut"] = cut_sides(found.xyxy, np.array(pixels.shape[1::-1])).any(axis=1)
    views["colour"] = colours_of(pixels, found.xyxy)
    views["class_id"], views["probability"] = found.class_ids, found.scores
    return views


def _patch(pixels: Picture, xyxy: np.ndarray, homography: np.ndarray) -> Picture:
    """Returns a small picture of a box and a margin, which a homography maps into these pixels."""
    steps_px = np.maximum(sides(xyxy), 1) / _PATCH_PX
    fineness = int(np.clip(steps_px.max(), 1, 4))  # it is sampled finely, and then averaged
    corner = xyxy[:2] - _SEARCH_PX * steps_px
    to_pixels = homography @ translation(corner) @ np.diag([*steps_px / fineness, 1])
    side_px = _PATCH_PX + 2 * _SEARCH_PX
    fine = cv2.warpPerspective(
        pixels,
        to_pixels,
        (side_px * fineness,) * 2,
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.asarray(cv2.resize(fine, (side_px,) * 2, interpolation=cv2.INTER_AREA), np.uint8)


def _presence(source: Picture, target: Picture) -> float:
    """Returns how plainly the thing in the middle of one patch is in the other, from 0 to 1."""
    patch = _high_pass(source)[_SEARCH_PX:-_SEARCH_PX, _SEARCH_PX:-_SEARCH_PX]
    around = _high_pass(target)
    _, correlation, _, (x, y) = cv2.minMaxLoc(
        cv2.matchTemplate(around, patch, cv2.TM_CCOEFF_NORMED)
    )
    # A faint mark on the grass can have the shape of a person, but not the contrast.
    match = around[y : y + _PATCH_PX, x : x + _PATCH_PX]
    contrast, own_contrast = (np.linalg.norm(each.std(axis=(0, 1))) + 1 for each in (match, patch))
    likeness = correlation * min(contrast / own_contrast, own_contrast / contrast) ** 0.5
    return float(np.interp(likeness, (_UNLIKE, _ALIKE), (0, 1)))


def _high_pass(pixels: Picture) -> np.ndarray:
    """Without this, a shadow's edge or a kerb that runs through a box would match by itself."""
    values = pixels.astype(np.float32)
    return values - cv2.GaussianBlur(values, (0, 0), _SHADING_PX)
