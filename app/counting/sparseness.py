"""Says whether frames are too far apart for objects to be followed from one to the next.

The frame rate does not say: one a second is enough for a queue, and thirty are too few in a fast
hyperlapse. The tracks do. Where they have failed, they leap about, or hold a single box.
"""

import numpy as np

TALLY = np.dtype(
    [
        ("time_s", "f8"),  # a whole second
        ("frames", "i8"),
        ("moving", "i8"),  # boxes
        ("lost", "i8"),  # those of them that are on no smooth path
    ]
)
TOO_SPARSE = "frames too far apart to count"
# Steps are in sizes of the object, from one frame to the next.
_MOVING_STEP, _LONG_STEP = 0.25, 1.0
_SMOOTH, _SMOOTH_SHARE = 0.3, 0.25  # a smooth path's steps differ by that, and this share of one
_LONG_WAIT_S = 0.9
_MOST_LOST_SHARE = 0.1  # on simulated roads, counts are then about 15% too low
_LEAST_LOST, _LEAST_LOST_A_FRAME = 12, 0.3  # fewer may be false alarms


def tally_boxes(
    frame_times_s: np.ndarray,
    tracks: np.ndarray,
    times_s: np.ndarray,
    points: np.ndarray,
    sizes: np.ndarray,
    counted: np.ndarray,
    *,
    singles: bool,
) -> np.ndarray:
    """Returns a TALLY record for each second of these frames. Their boxes are given in order of
    time, and only the `counted` ones are tallied. With `singles`, a box that no other follows or
    precedes is lost too, if the frames are far apart."""
    seconds, frames = np.unique(frame_times_s // 1, return_counts=True)
    tallies = np.zeros(len(seconds), TALLY)
    tallies["time_s"], tallies["frames"] = seconds, frames
    if len(frame_times_s) < 3 or not counted.any():
        return tallies
    order = np.argsort(tracks, kind="stable")
    order = order[np.isin(tracks, tracks[counted])[order]]
    tracks, times_s, sizes = tracks[order], times_s[order], sizes[order]
    frame_s, waits_s = np.median(np.diff(frame_times_s)), np.diff(times_s)
    waits_s[(np.diff(tracks) != 0) | (waits_s <= 0)] = np.nan
    steps = np.diff(points[order] @ (1, 1j)) * (frame_s / waits_s / sizes[1:])
    before, after = np.r_[np.nan, steps], np.r_[steps, np.nan]
    step = np.fmax(np.abs(before), np.abs(after))
    is_smooth = np.abs(after - before) < _SMOOTH + _SMOOTH_SHARE * step
    on_a_path = is_smooth | np.r_[False, is_smooth[:-1]] | np.r_[is_smooth[1:], False]
    is_single = np.isnan(step) & singles & (frame_s > _LONG_WAIT_S)
    lost = ((step > _LONG_STEP) & ~on_a_path) | is_single
    rows = np.searchsorted(seconds, times_s // 1)
    for name, marks in ("moving", (step > _MOVING_STEP) | is_single), ("lost", lost):
        tallies[name] = np.bincount(rows[marks & counted[order]], minlength=len(seconds))
    return tallies


def is_too_sparse(tallies: np.ndarray) -> bool:
    frames, moving, lost = (tallies[name].sum() for name in ("frames", "moving", "lost"))
    return bool(lost > max(_MOST_LOST_SHARE * moving, _LEAST_LOST, _LEAST_LOST_A_FRAME * frames))
