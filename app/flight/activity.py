"""How many of each class were in view over a flight, from the spans of its tracks alone."""

import numpy as np

from app.flight.review import Review
from app.video.files import SAME_TIME_S


def most_in_view(review: Review, edges_s: np.ndarray) -> np.ndarray:
    """Classes x bins: the most at any one time between each two edges."""
    sightings = review.sightings
    counted = review.counted[sightings.track_rows]
    class_ids = sightings.records["class_id"][sightings.track_rows]
    first_frames_s, frames_s = np.array([(e.start_s, e.frame_s) for e in review.flight.segments]).T
    most = np.zeros((len(sightings.classes), len(edges_s) - 1), int)
    for class_id in np.unique(class_ids[counted]):
        first_s, last_s = sightings.track_spans[counted & (class_ids == class_id)].T
        shown_s = frames_s[np.searchsorted(first_frames_s, last_s + SAME_TIME_S, "right") - 1]
        starts_s, ends_s = np.sort(first_s), np.sort(last_s + shown_s - SAME_TIME_S)
        # The count only rises when a track starts, so a bin's most is then or at its own start.
        times_s = np.concatenate([edges_s[:-1], starts_s])
        times_s = times_s[(times_s >= edges_s[0]) & (times_s < edges_s[-1])]
        alive = np.searchsorted(starts_s, times_s, "right") - np.searchsorted(ends_s, times_s)
        np.maximum.at(most[class_id], np.searchsorted(edges_s, times_s, "right") - 1, alive)
    return most
