"""Finds what looks like one boxed example. Its colours propose places, and the verifier's
embedding ranks them."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from detector.boxes import Detections, Floats
from detector.images import Picture
from detector.inference.merging import suppress_duplicates
from detector.proposals.grab_cut import box_at
from detector.verification.crops import crop_around
from detector.verification.network import unit_appearances

_OBJECT_PX = 12  # the example's length in the reduced picture whose colours are searched
_BINS = (8, 16, 16)  # of lightness and the two axes of colour
_RANGES = (0, 256, 64, 192, 64, 192)
_PLACES, _LEAST_PLACE_SHARE = 6, 0.3
_LENGTHS = (0.7, 1.1)


class Query:
    """One example, to be searched for in other pictures of about the same scale."""

    def __init__(self, picture: Picture, xyxy: Floats) -> None:
        self._length_px = float((xyxy[2:] - xyxy[:2]).max())
        self._scale = min(_OBJECT_PX / self._length_px, 1)
        crop = crop_around(picture, xyxy)
        turned = [np.ascontiguousarray(np.rot90(crop, turns)) for turns in range(4)]
        self._appearances = unit_appearances(turned)
        small = self._reduced(picture)
        inside = np.zeros(small.shape[:2], np.uint8)
        centre, sides = (xyxy[:2] + xyxy[2:]) / 2 * self._scale, (xyxy[2:] - xyxy[:2]) * self._scale
        cv2.ellipse(inside, (centre.tolist(), (0.85 * sides).tolist(), 0), 1, cv2.FILLED)
        around = cv2.dilate(inside, np.ones((2 * _OBJECT_PX + 1,) * 2, np.uint8)) - inside
        self._colours, self._surroundings = _histogram(small, inside), _histogram(small, around)
        self._least_response = _LEAST_PLACE_SHARE * self._response(small)[inside > 0].max()

    def likeness(self, appearances: np.ndarray) -> np.ndarray:
        """Returns each unit vector's cosine similarity to the example, at any heading."""
        return np.asarray((appearances @ self._appearances.T).max(axis=1), np.float32)

    def search(self, picture: Picture) -> Detections:
        """Returns the likeliest few boxes in a picture, with their likeness as their scores."""
        response = self._response(self._reduced(picture))
        is_peak = response >= cv2.dilate(response, np.ones((_OBJECT_PX,) * 2, np.uint8))
        places = np.argwhere(is_peak & (response > max(self._least_response, 0)))
        places = places[np.argsort(-response[tuple(places.T)], kind="stable")[:_PLACES]]
        lengths_px = [self._length_px * factor for factor in _LENGTHS]
        cuts = (box_at(picture, (place[::-1] + 0.5) / self._scale, lengths_px) for place in places)
        if not (boxes := [box for box in cuts if box is not None]):
            return Detections.empty()
        scores = self.likeness(unit_appearances([crop_around(picture, box) for box in boxes]))
        found = Detections(np.array(boxes), np.zeros(len(boxes), np.int64), scores)
        return suppress_duplicates(found)

    def _reduced(self, picture: Picture) -> np.ndarray:
        size = np.ceil(np.multiply(picture.shape[1::-1], self._scale)).astype(int).tolist()
        small = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        return (
            cv2.cvtColor(small, cv2.COLOR_RGB2Lab).clip((0, 64, 64), (255, 191, 191)).astype("u1")
        )

    def _response(self, small: np.ndarray) -> np.ndarray:
        """Back-projects the example's colours (Swain and Ballard, 1991), and returns how much more
        of them each object-sized spot has than the ground around it."""
        background = (_histogram(small, None) + self._surroundings) / 2
        odds = self._colours / (self._colours + background + 1e-4)
        lightness, red, yellow = np.moveaxis(small.astype(np.intp), 2, 0)
        shares = odds[lightness // 32, (red - 64) // 8, (yellow - 64) // 8]
        inner, outer = (cv2.GaussianBlur(shares, (0, 0), _OBJECT_PX * k) for k in (0.22, 0.7))
        return np.asarray(inner - outer)


def _histogram(lab: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    counts = gaussian_filter(cv2.calcHist([lab], [0, 1, 2], mask, _BINS, _RANGES), 0.5)
    return np.asarray(counts / max(counts.sum(), 1))
