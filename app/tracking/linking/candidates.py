"""Lists the pairs of tracks that may be one object, with the evidence for each."""

from collections.abc import Iterator

import numpy as np

from app.registration.homography import extent, sides
from app.registration.keyframe_graph import KeyframeGraph
from app.tracking.linking.appearance import Appearance
from app.tracking.linking.cover import density_past_cover
from app.tracking.linking.motion import Locate, densities

LINKABLE = np.dtype(
    [
        ("sighting", "i8"),
        ("class_id", "i8"),
        ("family", "i8"),  # the first class id of those that are easily confused with its class
        ("is_person", "?"),
        ("score", "f8"),
        ("realness", "f8"),  # its score as a share of the threshold, up to 1
        ("is_open", "?"),  # whether its link to an earlier track is still to be decided
    ]
)
CANDIDATE = np.dtype(
    [
        ("earlier", "i8"),
        ("later", "i8"),
        ("density", "f8"),  # of the lost object at the new track's place, times all other evidence
        ("companions", "f8"),
        ("view_area", "f8"),  # in square sizes of the object
        ("flow", "f8"),  # the area of ground from which objects like it come into view each second
    ]
)
LONGEST_GAP_S = 120.0
_LONGEST_GAP_UNVERIFIED_S = 5.0
HANDOVER_S = 1.0
"""A new track can take over an object's box this long before the old one lets go of it."""
_BATCH_S = 2.0
_MOST_LOST = 400  # only the latest are compared, so that the work grows linearly
_OTHER_CLASS, _OTHER_FAMILY = 0.4, 0.05
_LEAST_ODDS = 0.01  # before appearance counts, and were this the only object in a long flight
_SLOWEST_FLOW = 1.0  # sizes a second


def find_candidates(
    summaries: np.ndarray,
    tracks: np.ndarray,
    appearance: Appearance,
    graph: KeyframeGraph,
    locate: Locate | None,
) -> np.ndarray:
    """Takes a SUMMARY and a LINKABLE record for each track. Returns a CANDIDATE for each pair of
    their rows in which the later could continue the earlier."""
    found = [np.zeros(0, CANDIDATE)]
    for lost, new in _batches(summaries, tracks):
        wanders = bool(tracks["is_person"][new[0]])
        motion = densities(summaries[lost], summaries[new], graph, locate, wanders=wanders)
        size = extent(sides(summaries["head"]["xyxy"][new])).max(axis=1)
        view_area = summaries["picture_size"][new].prod(axis=1) / size**2
        flow = np.sqrt(view_area) * np.maximum(motion.new_speed, _SLOWEST_FLOW)
        gap_s = summaries["first_s"][new] - summaries["last_s"][lost, None]
        is_verified = appearance.has_embedding[lost, None] & appearance.has_embedding[new]
        of_lost = motion.of_lost * (is_verified | (gap_s < _LONGEST_GAP_UNVERIFIED_S))
        if not wanders:
            of_lost += density_past_cover(summaries[lost], summaries[new], graph)
            of_lost *= summaries["breaks"][lost, None] == summaries["breaks"][new]
        odds_at_best = of_lost * (view_area + flow * LONGEST_GAP_S)
        possible = (gap_s >= -HANDOVER_S) & (gap_s < LONGEST_GAP_S) & (odds_at_best > _LEAST_ODDS)
        for end in ("first_s", "last_s"):
            possible &= summaries[end][lost, None] < summaries[end][new]
        rows, columns = np.nonzero(possible)

        batch = np.zeros(len(rows), CANDIDATE)
        batch["earlier"], batch["later"] = lost[rows], new[columns]
        earlier, later = tracks[batch["earlier"]], tracks[batch["later"]]
        by_class = np.select(
            [earlier["class_id"] == later["class_id"], earlier["family"] == later["family"]],
            [1, _OTHER_CLASS],
            _OTHER_FAMILY,
        )
        by_looks = np.exp(appearance.log_ratios(batch["earlier"], batch["later"]))
        both_real = earlier["realness"] * later["realness"]
        batch["density"] = of_lost[possible] * by_class * by_looks * both_real
        batch["companions"] = motion.of_companions[possible]
        batch["view_area"], batch["flow"] = view_area[columns], flow[possible]
        found.append(batch)
    return np.concatenate(found)


def _batches(summaries: np.ndarray, tracks: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the rows of some lost tracks, and of open ones that began soon after in one keyframe.
    The open ones are either all people or all not."""
    by_end = np.argsort(summaries["last_s"], kind="stable")
    ends_s = summaries["last_s"][by_end]
    batches: dict[tuple[float, int, bool], list[int]] = {}
    for row in np.flatnonzero(tracks["is_open"]).tolist():
        period = summaries["first_s"][row] // _BATCH_S
        keyframe = summaries["head"]["keyframe"][row, 0]
        batches.setdefault((period, keyframe, tracks["is_person"][row]), []).append(row)
    for rows in batches.values():
        starts_s = summaries["first_s"][rows]
        oldest = np.searchsorted(ends_s, starts_s.min() - LONGEST_GAP_S)
        newest = np.searchsorted(ends_s, starts_s.max() + HANDOVER_S, "right")
        if oldest < newest:
            yield by_end[max(oldest, newest - _MOST_LOST) : newest], np.array(rows)
