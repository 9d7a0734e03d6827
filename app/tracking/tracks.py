"""A track is one unbroken view of an object. A sighting is one object: all of its tracks."""

import numpy as np

TRACK = np.dtype(
    [
        ("id", "<i8"),
        ("sighting", "<i8"),  # the id of the object's first track
        ("class_id", "<i8"),
        ("votes", "<f8"),  # for that class
        ("score", "<f8"),
        ("first_s", "<f8"),
        ("last_s", "<f8"),
        ("clarity", "<f8"),  # of its best view: higher for a confident, large, uncut box
        ("best_s", "<f8"),
        ("best_xyxy", "<f4", 4),
    ]
)
LINK = np.dtype([("first", "<i8"), ("second", "<i8"), ("probability", "<f8")])
"""Two tracks' ids, and the probability that they are one object."""
LONG_BREAK_S = 30.0
"""After so long with no frames, as for a new battery, other vehicles wait where traffic queued."""
JOINED_FROM = 0.5
"""The tracks of a link that is at least this probable are in one sighting."""
DOUBTFUL = (0.2, 0.8)
"""A link between these probabilities is worth the operator's look. Lower ones are not kept."""


def group_tracks(tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merges tracks into sightings. Returns a TRACK record for each sighting, whose `id` is that
    of its clearest track, and each track's row among those records."""
    _, rows = np.unique(tracks["sighting"], return_inverse=True)
    sightings = tracks[_best_of_each(rows, tracks["clarity"])]
    np.maximum.at(sightings["score"], rows, tracks["score"])
    np.minimum.at(sightings["first_s"], rows, tracks["first_s"])
    np.maximum.at(sightings["last_s"], rows, tracks["last_s"])
    # A sighting takes the class with the most votes, summed over its tracks.
    sighting_and_class = rows << 32 | tracks["class_id"]
    _, groups = np.unique(sighting_and_class, return_inverse=True)
    support = np.bincount(groups, tracks["votes"])[groups]
    sightings["class_id"] = tracks["class_id"][_best_of_each(rows, support)]
    return sightings, rows


def _best_of_each(rows: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Returns, for each distinct value of `rows`, the index of its entry with the most merit."""
    order = np.lexsort((-merit, rows))
    return order[np.unique(rows[order], return_index=True)[1]]
