"""Checks and corrects the poses in stills' tags, from the stills' overlap and their GPS track.

Overlapping pictures show the way that the aircraft went, as each still's own heading has it. GPS
shows the way that it really went. The angle between the two is the error in that heading.

The GPS track alone cannot vouch for a heading: an aircraft can fly sideways or backwards, and tags
have been seen to follow the track while the camera faced the other way.
"""

import heapq
from typing import NamedTuple

import numpy as np

from app.geo.camera import lens_is_assumed
from app.geo.camera_poses import DISPUTE_DEG, REFINEMENT
from app.geo.pose_refinement import MAX_MISFIT, MIN_FOCAL_SIGMA, MIN_HEADING_SIGMA_DEG
from app.geo.projection import UNCHECKED_YAW_DEG, yaw_is_unchecked
from app.geo.still_links import GPS_SLACK_M, Link, Matcher, candidate_pairs, fit_link
from app.geo.terrain import FlatGround, Ground
from app.geo.visual_odometry import fit_path
from app.system.threads.progress import OnProgress
from app.telemetry.samples import blank
from app.telemetry.wgs84 import apart_m, wrapped

_NEIGHBOURHOOD = 12  # stills; over more, the errors of the links add up
_MAX_SIGMA = 0.3  # radians
_SCALES = (0.1, 4.0)  # a long lens that is not stated, and ground far below the take-off point
_PATH_SLACK = 0.25  # as a fraction of the distance flown
_LINK_SIGMA = np.radians(1.0)
_RESCALING_NOISE, _LEAST_BASELINE, _MOST_TILT_ERROR = 0.02, 0.15, np.radians(8)
_LONGEST_BRIDGE, _SAME_HEADING_DEG = 3, 10.0  # stills, and degrees

_Links = list[dict[int, Link]]


class _Corrections(NamedTuple):
    """What the overlaps say of the stills' poses, with a row for each still."""

    factors: np.ndarray
    """The complex factor that rotates and scales its view to fit the GPS track, or NaN."""
    sigmas: np.ndarray
    """The factor's relative standard deviation, which is also an angle in radians."""
    contradictions: np.ndarray
    """How far its GPS position or tilt misplaces it, in multiples of its height."""


def refine_still_poses(
    poses: np.ndarray,
    sizes: np.ndarray,
    match: Matcher,
    ground: Ground,
    progress: OnProgress = lambda share: None,
) -> np.ndarray:
    """Returns a REFINEMENT for each POSE. The poses should be in the order of taking."""
    refinements = blank(len(poses), REFINEMENT)
    refinements["time_s"] = poses["time_s"]
    refinements["yaw_doubt_deg"], refinements["misfit"] = UNCHECKED_YAW_DEG, 0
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
    refinements[usable] = _refinements(poses, tried["yaw_deg"], corrections)
    return refinements


def heading_remarks(tagged: np.ndarray, checked: np.ndarray) -> list[str]:
    """Returns sentences for the operator on how many headings were corrected or left unchecked."""
    located = np.isfinite(checked["lat"] + checked["height_m"] + checked["pitch_deg"])
    unchecked = located & yaw_is_unchecked(checked) & np.isfinite(checked["yaw_deg"])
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
        factor, sigma, miss_m = _fit_to_track(seen_m, apart_m(poses[still], poses[list(around)]))
        tilt_error = _tilt_error(links[still], heights_m[still])
        if miss_m or tilt_error:
            found.contradictions[still] = miss_m / heights_m[still] + tilt_error
        elif sigma < _MAX_SIGMA and _SCALES[0] < abs(factor) < _SCALES[1]:
            found.factors[still], found.sigmas[still] = factor, sigma
    _propagate(found, links, poses)
    return found


def _neighbourhood(still: int, links: _Links) -> dict[int, Link]:
    """Returns the links to the still itself, and then to those that the fewest links lead to."""
    around, waiting = {still: Link(0, 1)}, [still]
    for near in waiting:
        for other, link in links[near].items():
            if other not in around and len(around) < _NEIGHBOURHOOD:
                around[other] = around[near].then(link)
                waiting.append(other)
    return around


def _fit_to_track(seen_m: np.ndarray, gps_m: np.ndarray) -> tuple[complex, float, float]:
    """Returns the factor and its standard deviation from the stills that agree on one, so that a
    false link or a bad fix is outvoted. The third value is the first still's miss if it is
    outvoted."""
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
    factor, sigma = fit_path(seen_m[agree], gps_m[agree])
    misses_m = gps_m - factor * seen_m
    misses_m = np.abs(misses_m - misses_m[agree].mean())
    outvoted = misses_m[0] > GPS_SLACK_M + 3 * np.median(misses_m[agree])
    return factor, sigma, misses_m[0] if outvoted else 0


def _slack_m(flown_m: np.ndarray) -> np.ndarray:
    return GPS_SLACK_M + _PATH_SLACK * np.abs(flown_m)


def _tilt_error(links: dict[int, Link], height_m: float) -> float:
    """Returns the error in a still's tilt in radians, or 0 if it is too small to tell from sloping
    ground. A view that is projected at the wrong tilt grows by 1.5 times that angle for each height
    along it, so that two stills give the same ground different sizes."""
    errors = [
        (abs(np.log(abs(link.turn))) - _RESCALING_NOISE) / (1.5 * baseline)
        for link in links.values()
        if (baseline := abs(link.offset_m) / height_m) > _LEAST_BASELINE
    ]
    error = float(np.median(errors)) if errors else 0
    return error if error > _MOST_TILT_ERROR else 0


def _propagate(found: _Corrections, links: _Links, poses: np.ndarray) -> None:
    """Propagates corrections along the links to stills with less certain ones, as in a hover."""
    factors, sigmas, contradictions = found
    waiting = [(sigmas[still], still) for still in np.flatnonzero(np.isfinite(sigmas)).tolist()]
    heapq.heapify(waiting)
    while waiting:
        sigma, still = heapq.heappop(waiting)
        passed_sigma = np.hypot(sigma, _LINK_SIGMA)
        for other, link in links[still].items():
            if contradictions[other] or sigmas[other] < 2 * passed_sigma:
                continue
            flown_m = apart_m(poses[still], poses[other])
            if abs(factors[still] * link.offset_m - flown_m) < _slack_m(flown_m):
                factors[other], sigmas[other] = factors[still] * link.turn, passed_sigma
                heapq.heappush(waiting, (passed_sigma, other))


def _refinements(poses: np.ndarray, tried_yaws_deg: np.ndarray, found: _Corrections) -> np.ndarray:
    refinements, checked = blank(len(poses), REFINEMENT), np.isfinite(found.factors)
    refinements["time_s"] = poses["time_s"]
    yaws_deg = wrapped(tried_yaws_deg - np.angle(found.factors, deg=True))
    sigmas_deg = np.hypot(np.degrees(found.sigmas), MIN_HEADING_SIGMA_DEG)
    # A rough check that bears a tag out is no reason to prefer its own figure to the tag's.
    confirmed = np.abs(wrapped(yaws_deg - poses["yaw_deg"])) < 2 * sigmas_deg
    confirmed &= checked & (sigmas_deg > poses["yaw_doubt_deg"])
    refinements["yaw_deg"] = np.where(confirmed, poses["yaw_deg"], yaws_deg)
    refinements["yaw_doubt_deg"] = np.where(checked, sigmas_deg, UNCHECKED_YAW_DEG)

    scales = np.abs(found.factors)
    gives_lens = checked & lens_is_assumed(poses) & (poses["pitch_deg"] < -85)
    refinements["focal_35mm"][gives_lens] = (poses["focal_35mm"] / scales)[gives_lens]
    refinements["focal_doubt"][gives_lens] = np.hypot(found.sigmas, MIN_FOCAL_SIGMA)[gives_lens]
    misfits = np.sqrt(((scales - 1) ** 2 - found.sigmas**2).clip(min=0)) * ~gives_lens
    refinements["misfit"] = np.where(checked, misfits, found.contradictions).clip(0, MAX_MISFIT)
    _bridge_gaps(refinements, poses["yaw_deg"], found.contradictions == 0)
    return refinements


def _bridge_gaps(refinements: np.ndarray, tags_deg: np.ndarray, uncontradicted: np.ndarray) -> None:
    """Gives a few unmatched stills in the middle of a strip, as over a pond, the heading error of
    the checked stills on both sides of them, if those agree on it."""
    checked = np.flatnonzero(refinements["yaw_doubt_deg"] < UNCHECKED_YAW_DEG)
    errors_deg = refinements["yaw_deg"] - tags_deg
    for before, after in zip(checked[:-1].tolist(), checked[1:].tolist(), strict=True):
        gap = slice(before + 1, after)
        if not (0 < after - before - 1 <= _LONGEST_BRIDGE and uncontradicted[gap].all()):
            continue
        change_deg = wrapped(errors_deg[after] - errors_deg[before])
        turns_deg = wrapped(tags_deg[before : after + 1] - tags_deg[before])
        if (np.abs([change_deg, *turns_deg]) < _SAME_HEADING_DEG).all():
            ends = refinements[[before, after]]
            refinements["yaw_deg"][gap] = wrapped(
                tags_deg[gap] + errors_deg[before] + change_deg / 2
            )
            refinements["yaw_doubt_deg"][gap] = np.hypot(ends["yaw_doubt_deg"].max(), change_deg)
            refinements["misfit"][gap] = ends["misfit"].max()
