"""Checks and corrects the poses in stills' tags, from the stills' overlap and their GPS track.

Overlapping pictures show the way that the aircraft went, as each still's own heading has it. GPS
shows the way that it really went. The angle between the two is the error in that heading.

The GPS track alone cannot vouch for a heading: an aircraft can fly sideways or backwards, and tags
have been seen to follow the track while the camera faced the other way.
"""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.geo.camera import lens_is_assumed
from app.geo.camera_poses import AIM, DISPUTE_DEG
from app.geo.pose_refinement import LEAST_FOCAL_DOUBT, LEAST_HEADING_DOUBT_DEG, MOST_MISFIT
from app.geo.projection import UNCHECKED_YAW_DEG, yaw_is_unchecked
from app.geo.still_links import GPS_SLACK_M, Link, Matcher, candidate_pairs, fit_link
from app.geo.terrain import FlatGround, Ground
from app.geo.visual_odometry import fit_path
from app.telemetry.samples import blank
from app.telemetry.wgs84 import apart_m, wrapped

_NEIGHBOURHOOD = 12  # stills; over more, the errors of the links add up
_MOST_DOUBT = 0.3  # radians
_SCALES = (0.1, 4.0)  # a long lens that is not stated, and ground far below the take-off point
_PATH_SLACK = 0.25  # as a share of the distance flown
_DOUBT_OF_LINK = np.radians(1.0)
_RESCALING_NOISE, _LEAST_BASELINE, _MOST_TILT_ERROR = 0.02, 0.15, np.radians(8)
_LONGEST_BRIDGE, _SAME_HEADING_DEG = 3, 10.0  # stills, and degrees

_Links = list[dict[int, Link]]


class _Corrections(NamedTuple):
    """A row for each still."""

    factors: np.ndarray
    """Turns and scales its view on the ground to fit the GPS track. NaN if it is not known."""
    doubts: np.ndarray
    """A standard deviation of that, as a share, which is also an angle in radians."""
    contradictions: np.ndarray
    """How far the pictures say that its GPS position or tilt misplaces it, in its heights."""


def refine_still_poses(
    poses: np.ndarray,
    sizes: np.ndarray,
    match: Matcher,
    ground: Ground,
    progress: Callable[[float], None] = lambda share: None,
) -> np.ndarray:
    """An AIM for each POSE, which should be in the order that the stills were taken."""
    aims = blank(len(poses), AIM)
    aims["time_s"], aims["yaw_doubt_deg"], aims["misfit"] = poses["time_s"], UNCHECKED_YAW_DEG, 0
    usable = np.flatnonzero(
        np.isfinite(poses["lat"] + poses["pitch_deg"]) & (ground.clearance_m(poses) > 0)
    )
    poses, sizes = poses[usable], sizes[usable]
    pairs, matches = candidate_pairs(poses), {}
    for done, (first, second) in enumerate(pairs):
        progress(done / len(pairs))
        matches[first, second] = match(int(usable[first]), int(usable[second]))

    # A view must face roughly the right way before it is laid on hills, so level ground is first.
    tried = poses.copy()
    tried["yaw_deg"], tried["height_m"] = np.nan_to_num(poses["yaw_deg"]), ground.clearance_m(poses)
    corrections = _corrections(tried, sizes, matches, FlatGround())
    if not isinstance(ground, FlatGround):
        tried["yaw_deg"] -= np.nan_to_num(np.angle(corrections.factors, deg=True))
        tried["height_m"] = poses["height_m"]
        corrections = _corrections(tried, sizes, matches, ground)
    aims[usable] = _aims(poses, tried["yaw_deg"], corrections)
    return aims


def heading_remarks(tagged: np.ndarray, checked: np.ndarray) -> list[str]:
    """Of stills' poses, as their tags give them and as their overlap does."""
    placed = np.isfinite(checked["lat"] + checked["height_m"] + checked["pitch_deg"])
    unchecked = placed & yaw_is_unchecked(checked) & np.isfinite(checked["yaw_deg"])
    corrected = np.abs(wrapped(checked["yaw_deg"] - tagged["yaw_deg"])) > DISPUTE_DEG
    texts = {
        "does not fit the pictures, and was corrected from their overlap": corrected,
        "could not be checked against overlapping stills, so the radii there allow for any "
        "heading": unchecked,
    }
    return [
        f"The heading of {which.sum()} of {len(checked)} stills {text}."
        for text, which in texts.items()
        if which.any()
    ]


def _corrections(
    poses: np.ndarray,
    sizes: np.ndarray,
    matches: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]],
    ground: Ground,
) -> _Corrections:
    links: _Links = [{} for _ in poses]
    for (first, second), pixels in matches.items():
        if link := fit_link(poses[[first, second]], sizes[[first, second]], pixels, ground):
            links[first][second], links[second][first] = link, link.inverse()
    count, heights_m = len(poses), ground.clearance_m(poses)
    found = _Corrections(np.full(count, complex(np.nan)), np.full(count, np.inf), np.zeros(count))
    for still in range(count):
        around = _neighbourhood(still, links)
        seen_m = np.array([link.offset_m for link in around.values()])
        factor, doubt, miss_m = _fit_to_track(seen_m, apart_m(poses[still], poses[list(around)]))
        tilt_error = _tilt_error(links[still], heights_m[still])
        if miss_m or tilt_error:
            found.contradictions[still] = miss_m / heights_m[still] + tilt_error
        elif doubt < _MOST_DOUBT and _SCALES[0] < abs(factor) < _SCALES[1]:
            found.factors[still], found.doubts[still] = factor, doubt
    _hand_on(found, links, poses)
    return found


def _neighbourhood(still: int, links: _Links) -> dict[int, Link]:
    """Itself first, and then the stills that the fewest links lead to."""
    around, waiting = {still: Link(0, 1)}, [still]
    for near in waiting:
        for other, link in links[near].items():
            if other not in around and len(around) < _NEIGHBOURHOOD:
                around[other] = around[near].then(link)
                waiting.append(other)
    return around


def _fit_to_track(seen_m: np.ndarray, gps_m: np.ndarray) -> tuple[complex, float, float]:
    """The factor and its doubt, from the stills that agree on one, so that a false link or a bad
    fix is outvoted. The third is by how far the first still misses, if it is outvoted itself."""
    first, second = np.triu_indices(len(seen_m), 1)
    apart = np.abs(seen_m[second] - seen_m[first]) > 1
    first, second = first[apart, None], second[apart, None]
    if not len(first):
        return complex(np.nan), np.inf, 0
    factors = (gps_m[second] - gps_m[first]) / (seen_m[second] - seen_m[first])
    flown_m = gps_m - gps_m[first]
    misses = np.abs(factors * (seen_m - seen_m[first]) - flown_m) / _slack_m(flown_m)
    agree = misses[np.minimum(misses, 1).sum(axis=1).argmin()] < 1
    if 2 * agree.sum() <= len(agree):
        return complex(np.nan), np.inf, 0
    factor, doubt = fit_path(seen_m[agree], gps_m[agree])
    misses_m = gps_m - factor * seen_m
    misses_m = np.abs(misses_m - misses_m[agree].mean())
    outvoted = misses_m[0] > GPS_SLACK_M + 3 * np.median(misses_m[agree])
    return factor, doubt, misses_m[0] if outvoted else 0


def _slack_m(flown_m: np.ndarray) -> np.ndarray:
    return GPS_SLACK_M + _PATH_SLACK * np.abs(flown_m)


def _tilt_error(links: dict[int, Link], height_m: float) -> float:
    """In radians, or 0 if it is too small to tell from sloping ground. A view that is laid down at
    the wrong tilt grows by 1.5 times that angle for each height along it, so that two stills give
    the same ground different sizes."""
    errors = [
        (abs(np.log(abs(link.turn))) - _RESCALING_NOISE) / (1.5 * baseline)
        for link in links.values()
        if (baseline := abs(link.offset_m) / height_m) > _LEAST_BASELINE
    ]
    error = float(np.median(errors)) if errors else 0
    return error if error > _MOST_TILT_ERROR else 0


def _hand_on(found: _Corrections, links: _Links, poses: np.ndarray) -> None:
    """Passes corrections along the links to stills that know theirs less well, as in a hover."""
    factors, doubts, contradictions = found
    waiting = [(doubts[still], still) for still in np.flatnonzero(np.isfinite(doubts)).tolist()]
    heapq.heapify(waiting)
    while waiting:
        doubt, still = heapq.heappop(waiting)
        handed_doubt = np.hypot(doubt, _DOUBT_OF_LINK)
        for other, link in links[still].items():
            if contradictions[other] or doubts[other] < 2 * handed_doubt:
                continue
            flown_m = apart_m(poses[still], poses[other])
            if abs(factors[still] * link.offset_m - flown_m) < _slack_m(flown_m):
                factors[other], doubts[other] = factors[still] * link.turn, handed_doubt
                heapq.heappush(waiting, (handed_doubt, other))


def _aims(poses: np.ndarray, tried_yaws_deg: np.ndarray, found: _Corrections) -> np.ndarray:
    aims, checked = blank(len(poses), AIM), np.isfinite(found.factors)
    aims["time_s"] = poses["time_s"]
    yaws_deg = wrapped(tried_yaws_deg - np.angle(found.factors, deg=True))
    doubts_deg = np.hypot(np.degrees(found.doubts), LEAST_HEADING_DOUBT_DEG)
    # A rough check that bears a tag out is no reason to prefer its own figure to the tag's.
    borne_out = np.abs(wrapped(yaws_deg - poses["yaw_deg"])) < 2 * doubts_deg
    borne_out &= checked & (doubts_deg > poses["yaw_doubt_deg"])
    aims["yaw_deg"] = np.where(borne_out, poses["yaw_deg"], yaws_deg)
    aims["yaw_doubt_deg"] = np.where(checked, doubts_deg, UNCHECKED_YAW_DEG)

    scales = np.abs(found.factors)
    gives_lens = checked & lens_is_assumed(poses) & (poses["pitch_deg"] < -85)
    aims["focal_35mm"][gives_lens] = (poses["focal_35mm"] / scales)[gives_lens]
    aims["focal_doubt"][gives_lens] = np.hypot(found.doubts, LEAST_FOCAL_DOUBT)[gives_lens]
    misfits = np.sqrt(((scales - 1) ** 2 - found.doubts**2).clip(min=0)) * ~gives_lens
    aims["misfit"] = np.where(checked, misfits, found.contradictions).clip(0, MOST_MISFIT)
    _bridge_gaps(aims, poses["yaw_deg"], found.contradictions == 0)
    return aims


def _bridge_gaps(aims: np.ndarray, tags_deg: np.ndarray, uncontradicted: np.ndarray) -> None:
    """A few unmatched stills in the middle of a strip, as over a pond, share the error of the
    checked stills on both sides of them, if those agree on it."""
    checked = np.flatnonzero(aims["yaw_doubt_deg"] < UNCHECKED_YAW_DEG)
    errors_deg = aims["yaw_deg"] - tags_deg
    for before, after in zip(checked[:-1].tolist(), checked[1:].tolist(), strict=True):
        gap = slice(before + 1, after)
        if not (0 < after - before - 1 <= _LONGEST_BRIDGE and uncontradicted[gap].all()):
            continue
        change_deg = wrapped(errors_deg[after] - errors_deg[before])
        turns_deg = wrapped(tags_deg[before : after + 1] - tags_deg[before])
        if (np.abs([change_deg, *turns_deg]) < _SAME_HEADING_DEG).all():
            ends = aims[[before, after]]
            aims["yaw_deg"][gap] = wrapped(tags_deg[gap] + errors_deg[before] + change_deg / 2)
            aims["yaw_doubt_deg"][gap] = np.hypot(ends["yaw_doubt_deg"].max(), change_deg)
            aims["misfit"][gap] = ends["misfit"].max()
