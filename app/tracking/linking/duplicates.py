"""Finds the tracks that were two boxes on one object for most of their time together."""

import numpy as np

from app.tracking.linking.summaries import DEGREES, TrackSummaries
from app.tracking.tracks import DOUBTFUL, JOINED_FROM

DUPLICATE = np.dtype(
    [
        ("weaker", "i8"),
        ("stronger", "i8"),
        ("probability", "f8"),
        ("is_part", "?"),  # whether the weaker was hardly ever anything but a duplicate
    ]
)
_MOSTLY = 0.6
_SAME_BOX = 0.9
# A car in the next lane lies wholly within the box of a bus that runs diagonally.
_PART_OF_PERSON, _PART_OF_OTHER = 0.7, 0.3
_SHADOW_ODDS = 4.0  # a weak box that never leaves a person's side is often a limb or a shadow


def find_duplicates(summaries: np.ndarray, tracks: np.ndarray, seen: TrackSummaries) -> np.ndarray:
    """Takes a SUMMARY and a LINKABLE record for each track. Returns a DUPLICATE for each pair of
    their rows that may be one, surest first."""
    row_of = {track_id: row for row, track_id in enumerate(summaries["id"].tolist())}
    overlaps = seen.overlaps
    pairs = sorted({(one, other) for one, other, _ in overlaps if {one, other} <= row_of.keys()})
    if not pairs:
        return np.zeros(0, DUPLICATE)
    rows = np.sort([[row_of[track_id] for track_id in pair] for pair in pairs])
    frames = np.cumsum([[overlaps[*pair, each] for each in DEGREES] for pair in pairs], axis=1)
    # Two tracks may take turns at one object's box, and so share few frames.
    together = np.array([[seen.frames_together(*pair)] for pair in pairs])
    same_box, nested, touching = ((frames >= _MOSTLY * together) & (together > 0)).T
    both = tracks[rows]

    # A rider and a bike are two objects, as are a person and the truck behind.
    nested &= both["family"][:, 0] == both["family"][:, 1]
    people, weaker_score = both["is_person"].all(axis=1), both["score"].min(axis=1)
    as_shadow = _SHADOW_ODDS * (1 - weaker_score)
    probabilities = np.max(
        [
            same_box * _SAME_BOX,
            nested * np.where(people, _PART_OF_PERSON, _PART_OF_OTHER),
            (touching & people) * as_shadow / (as_shadow + weaker_score),
        ],
        axis=0,
    )
    found = np.zeros(len(rows), DUPLICATE)
    by_score = np.argsort(both["score"], axis=1, kind="stable")
    found["weaker"], found["stronger"] = np.take_along_axis(rows, by_score, axis=1).T
    found["probability"] = probabilities
    first_s, last_s = summaries["first_s"], summaries["last_s"]
    together_s = (last_s[rows].min(axis=1) - first_s[rows].max(axis=1)).clip(min=0)
    is_joined = probabilities >= JOINED_FROM
    covered_s = np.bincount(found["weaker"], together_s * is_joined, len(tracks))
    found["is_part"] = (covered_s > _MOSTLY * (last_s - first_s))[found["weaker"]]
    found = found[np.lexsort((-together_s, -probabilities))]
    return found[found["probability"] >= DOUBTFUL[0]]
