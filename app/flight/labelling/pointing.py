"""Boxes the object that the operator clicked on."""

import numpy as np

from app.flight.review.review import Review
from app.flight.store.footage import Shot
from app.flight.store.labels import Box, as_box
from app.registration.homography import holds_centre
from detector.proposals.grab_cut import box_at


def box_under(review: Review, shot: Shot, point: np.ndarray) -> Box | None:
    """Returns the model's surest box there, however faint, or else the outline of what stands out.
    Returns None on plain ground."""
    if frame := review.frame_near(shot.time_s):
        around = frame.boxes[holds_centre(frame.boxes["xyxy"], np.tile(point, 2))]
        if len(around):
            return as_box(around["xyxy"][around["score"].argmax()])
    outlined = box_at(shot.pixels, point)
    return None if outlined is None else as_box(outlined)
