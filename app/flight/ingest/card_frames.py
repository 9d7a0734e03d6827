"""Finds a live recording's frames and boxes in the card's full-size video of it."""

from collections.abc import Mapping
from functools import lru_cache

import cv2
import numpy as np

from app.flight.store.footage import Footage, Shot
from app.flight.store.labels import Box, as_box
from app.registration.homography import move_boxes, sides, translation
from app.registration.optical_flow import FlowFrame
from app.registration.place_recognition import register
from app.registration.thumbnail import Thumbnail

_PATCH_PX, _MARGIN_PX = 32, 2
_REACH = 0.75  # of a box's length, which is far more than an object moves in a frame or two
_LEAST_CORRELATION, _LEAST_GAIN = 0.6, 0.05


class NotOnCard(Exception):
    """Raised for a moment at which the card was not recording."""


class CardFrames:
    def __init__(self, live: Footage, card: Footage, starts_s: Mapping[str, float]) -> None:
        """`starts_s` maps each card file's fingerprint to the live time at which it began."""
        self._live, self._card, self._starts_s = live, card, starts_s
        self._matched = lru_cache(1)(self._match)

    def at(self, time_s: float) -> tuple[Shot, np.ndarray]:
        """Returns the card's frame at a live time, and the homography from live to card."""
        return self._matched(time_s)[1:]

    def box(self, time_s: float, box: Box) -> Box:
        """Returns where a live box lies on the card. The two frames can be a moment apart, so it
        follows an object that has moved."""
        live, card, homography = self._matched(time_s)
        xyxy = move_boxes(homography, np.array(box))
        scale = _PATCH_PX / max(sides(xyxy).max(), 1)
        size = np.ceil(sides(xyxy) * scale).astype(int) + 2 * _MARGIN_PX
        reach = round(_REACH * _PATCH_PX)
        to_patch = np.diag([scale, scale, 1]) @ translation(_MARGIN_PX / scale - xyxy[:2])
        patch = cv2.warpPerspective(live.pixels, to_patch @ homography, size.tolist())
        to_area = translation(np.full(2, reach)) @ to_patch
        area = cv2.warpPerspective(card.pixels, to_area, (size + 2 * reach).tolist())
        patch, area = (cv2.GaussianBlur(each, (0, 0), 1) for each in (patch, area))
        correlations = cv2.matchTemplate(area, patch, cv2.TM_CCOEFF_NORMED)
        _, best, _, corner = cv2.minMaxLoc(correlations)
        if best >= max(_LEAST_CORRELATION, correlations[reach, reach] + _LEAST_GAIN):
            xyxy = xyxy + np.tile(np.subtract(corner, reach) / scale, 2)
        return as_box(xyxy)

    def _match(self, time_s: float) -> tuple[Shot, Shot, np.ndarray]:
        for segment in self._card.segments:
            inside_s = time_s - self._starts_s.get(segment.fingerprint, np.inf)
            if 0 <= inside_s < segment.duration_s:
                card = self._card.shot_at(segment.start_s + inside_s + segment.frame_s / 2)
                live = self._live.shot_at(time_s)
                return live, card, _homography(live, card)
        raise NotOnCard


def _homography(live: Shot, card: Shot) -> np.ndarray:
    """Registers the live frame to the card's, which makes up for a frame or two of misalignment."""
    card_thumbnail = Thumbnail.of(FlowFrame.of(card.pixels).fine, card.size)
    live_thumbnail = Thumbnail.of(FlowFrame.of(live.pixels).fine, live.size)
    scale = card.size[0] / live.size[0]
    top = (card.size[1] - scale * live.size[1]) / 2
    found = register(card_thumbnail, live_thumbnail)
    return np.array([[scale, 0, 0], [0, scale, top], [0, 0, 1]]) if found is None else found
