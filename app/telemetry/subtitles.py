"""Turns a camera's subtitle cues into readings on its video's clock."""

import math
from collections.abc import Iterable

import numpy as np

from app.telemetry.cue_fields import read_fields
from app.telemetry.cues import Cue
from app.telemetry.omissions import FIELD_WORDS, Omissions
from app.telemetry.samples import Pause, Readings, blank, cleaned, missing_fields, zero_clock_of

_LATEST_FIRST_CUE_S = 1.05  # some aircraft write once a second, from 0:01
_SHORTEST_PAUSE_S = 2.0
_LEAST_ZOOM_CHANGE, _SAME_LENS_SHARE = 0.1, 0.03


def read_cues(cues: Iterable[Cue]) -> Readings:
    """Parses each cue into a sample, and joins and cleans the samples."""
    timed = [(time_s, read_fields(text)) for time_s, text in cues if text.strip()]
    parsed = [fields for _, fields in timed]
    omissions = Omissions("cues", len(parsed))
    samples = blank(len(parsed))
    for name in samples.dtype.names or ():
        samples[name] = [fields.values.get(name, np.nan) for fields in parsed]
    samples["time_s"] = [time_s for time_s, _ in timed]
    with_position = [fields for fields in parsed if fields.values.get("lat")]
    samples["rounding_deg"] = 10.0 ** -max((fields.decimals for fields in with_position), default=0)
    for fields in parsed:
        for what in sorted({FIELD_WORDS[name] for name in fields.unreadable}):
            omissions.drop_values(what, "cut off, or not a number")
    unknown_names = set[str]().union(*(fields.unknown_names for fields in parsed))
    omissions.drop_unknown_fields(unknown_names, missing_fields(samples))
    if _focal_includes_zoom(samples, any(fields.focal_includes_zoom for fields in parsed)):
        samples["zoom"][samples["focal_35mm"] > 0] = 1
    _forget_stray_times(samples["time_s"])
    pauses = _lay_clips_end_to_end(samples)
    samples = cleaned(samples, omissions)
    take_off = next((fields.home for fields in with_position if fields.home), None)
    return Readings(samples, take_off, omissions=omissions.phrases(), pauses=pauses)


def _focal_includes_zoom(samples: np.ndarray, by_form: bool) -> bool:
    """Says whether the focal length includes the digital zoom: it does if they change in step."""
    zoomed = samples[(samples["zoom"] >= 1) & (samples["focal_35mm"] > 0)]
    if by_form or not len(zoomed) or np.ptp(np.log(zoomed["zoom"])) < _LEAST_ZOOM_CHANGE:
        return by_form
    # One value of each zoom, so that a long stretch at one setting does not outvote the rest.
    steps = zoomed[np.unique(zoomed["zoom"], return_index=True)[1]]
    lenses = np.log(steps["focal_35mm"] / steps["zoom"])
    return bool(np.median(np.abs(lenses - np.median(lenses))) < _SAME_LENS_SHARE)


def _forget_stray_times(times_s: np.ndarray) -> None:
    """Sets to NaN each time that does not lie between its neighbours', as a damaged digit does."""
    rows = np.flatnonzero(np.isfinite(times_s))
    padded_s = np.r_[0, times_s[rows], -np.inf]
    before_s, own_s, after_s = padded_s[:-2], padded_s[1:-1], padded_s[2:]
    stray = (before_s < after_s) & ((own_s < before_s) | (own_s > after_s))
    times_s[rows[stray]] = np.nan


def _lay_clips_end_to_end(samples: np.ndarray) -> tuple[Pause, ...]:
    """Shifts the times of each clip in a joined file, which start again, to follow the clip before,
    as in the joined video. Returns the pauses where the camera's clock skips."""
    rows = np.flatnonzero(np.isfinite(samples["time_s"]))
    steps_s = np.diff(samples["time_s"][rows])
    step_s = float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else 1.0
    clips = np.split(rows, np.flatnonzero(steps_s < 0) + 1)
    pauses, end_s, zero_s = [], -math.inf, None
    for clip in filter(len, clips):
        first_s, own_zero_s = float(samples["time_s"][clip[0]]), zero_clock_of(samples[clip])
        restarts = first_s <= _LATEST_FIRST_CUE_S
        shift_s = following_s = 0.0 if end_s < 0 else end_s + step_s - (0 if restarts else first_s)
        if zero_s is not None and own_zero_s is not None:
            by_clock_s = own_zero_s - zero_s
            if -1 <= by_clock_s < (end_s - first_s) / 2:  # cues repeated, or out of order
                shift_s = 0
            elif abs(by_clock_s - following_s) <= step_s and first_s + by_clock_s > end_s:
                shift_s = by_clock_s
            elif abs(by_clock_s - following_s) >= _SHORTEST_PAUSE_S:
                pauses.append(Pause(first_s + shift_s, by_clock_s - following_s))
        elif not restarts:
            shift_s = 0
        samples["time_s"][clip] = np.round(samples["time_s"][clip] + shift_s, 6)
        end_s = max(end_s, float(samples["time_s"][clip[-1]]))
        zero_s = zero_clock_of(samples[clip[::-1]])
    return tuple(pauses)
