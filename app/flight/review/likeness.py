"""Describes the look of sightings that the verifier never saw, from their stored crops."""

import cv2
import numpy as np

from app.flight.review.appearances import Appearances
from app.flight.review.review import Review
from app.flight.store.pictures import decode_jpeg
from app.system.threads.progress import OnProgress
from detector.verification.crops import CROP_PX
from detector.verification.network import run_network
from detector.verification.relevance_feedback import APPEARANCE_LENGTH, appearance_of, unit_length

_ALIKE_WITHIN = 0.11  # a cosine distance; docs/flights.md says how it was set


def appearances_from_crops(review: Review, rows: np.ndarray, progress: OnProgress) -> Appearances:
    """Runs the verifier on those rows' crops. A crop has its box drawn in, so these vectors cannot
    be compared with stored ones."""
    vectors = np.zeros((len(review.sightings.records), APPEARANCE_LENGTH), np.float32)
    for done, row in enumerate(rows.tolist()):
        progress(done / len(rows))
        if jpeg := review.crop(row):
            crop = cv2.resize(decode_jpeg(jpeg), (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
            vectors[row] = appearance_of(run_network([np.asarray(crop, np.uint8)])[1][0])
    return Appearances(unit_length(vectors), _ALIKE_WITHIN)
