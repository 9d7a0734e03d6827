"""Writes the sentences that tell the operator about a flight's telemetry and positions."""

import math

import numpy as np

from app.flight.geolocation.locate import still_times_s
from app.flight.review.review import Review
from app.geo.camera import lens_is_assumed
from app.geo.camera_poses import DISPUTE_DEG, CameraSetup, HeadingSource
from app.geo.projection import NoPositionReason, yaw_is_unchecked
from app.geo.resolution import ModelSettings, TooSmall, lengths_px, too_small
from app.geo.still_headings import heading_remarks
from app.geo.terrain import Terrain
from app.telemetry.timeline import Source, Telemetry
from app.telemetry.wgs84 import wrapped

NO_TELEMETRY = "No telemetry. Attach the card's video and SRT, or a flight log, to get positions."
_ALIGNED = {
    "file": "belongs to this video",
    "clock": "aligned by the clocks alone",
    "track": "aligned by the GPS track",
    "pictures": "aligned by the pictures",
    "hand": "aligned by you",
}
_REMEDIES = {
    NoPositionReason.ANGLES: "Attach the flight log, or say that the camera pointed straight down.",
    NoPositionReason.HEADING: (
        "It is worked out from the picture once the aircraft flies over steady ground."
    ),
    NoPositionReason.HEIGHT: "Attach the flight log if the aircraft was in the air.",
    NoPositionReason.HORIZON: "Tilt the camera further down.",
    NoPositionReason.TERRAIN: "Use a larger one, or none.",
    NoPositionReason.FIX: "The telemetry has none for that time.",
}
_WORRYING_MISFIT, _NOTABLE_TURN_DEG = 0.15, 5
_MOMENTS = 200


def source_text(source: Source) -> str:
    how = _ALIGNED.get(source.alignment)
    return f"{source.name}: {how}" if how else source.name


def readout(telemetry: Telemetry, pose: np.ndarray) -> str:
    """Returns the height, speed and heading as one line, for an array of one POSE."""
    now = pose[0]
    motion = telemetry.motion_at(now["time_s"])
    bearings = (("Heading", now["heading_deg"]), ("Heading", now["yaw_deg"]), ("Course", motion[1]))
    parts = {
        f"Height {now['height_m']:z.0f} m": now["height_m"],
        f"Speed {motion.speed_m_s:.1f} m/s": motion.speed_m_s,
    }
    for name, degrees in [each for each in bearings if math.isfinite(each[1])][:1]:
        parts[f"{name} {round(float(degrees)) % 360:03}°"] = degrees
    parts[f"Camera {now['pitch_deg']:z.0f}°"] = now["pitch_deg"]
    known = [text for text, value in parts.items() if math.isfinite(value)]
    if math.isnan(now["lat"]):
        known.append("No GPS position" if known else "No telemetry at this moment")
    return "    ".join(known)


def size_warning(
    review: Review, model: ModelSettings, poses: np.ndarray | None = None
) -> TooSmall | None:
    """Returns which of the shown classes have too few pixels to be found, if any. It judges at
    those poses, or else over the whole flight."""
    flight, sightings = review.flight, review.sightings
    if not flight.geodata.sources:
        return None
    poses = _poses_throughout(review) if poses is None else poses
    sizes = np.array([flight.segment_at(time_s).size for time_s in poses["time_s"].tolist()])
    sizes_m = np.where(review.counted, review.estimates["size_m"], np.nan)
    lengths = {}
    for name in (each for each in model.classes if each not in review.box_filter.hidden):
        own_id = sightings.classes.index(name) if name in sightings.classes else -1
        measured_m = {name: _median(sizes_m[sightings.records["class_id"] == own_id])}
        lengths[name] = _median(lengths_px(poses, sizes, flight.geodata.ground, name, measured_m))
    return too_small(lengths, model, sizes.max(axis=0).tolist())


def position_remarks(review: Review, rows: np.ndarray) -> list[str]:
    """Explains why some of those sightings have no position, and what widens the error radii."""
    flight = review.flight
    if not (flight.geodata.sources and review.positions.geolocation):
        return [] if flight.geodata.sources else [NO_TELEMETRY]
    lacks, counts = np.unique(review.estimates["lack"][rows], return_counts=True)
    remarks = [
        f"{count} of {len(rows)} sightings have "
        + (
            "no position."
            if lack == NoPositionReason.FIX
            else f"only the aircraft's position: {lack.text}."
        )
        + f" {_REMEDIES[lack]}"
        for lack, count in zip(map(NoPositionReason, lacks), counts, strict=True)
        if lack
    ]
    examined_s = review.positions.geolocation.refinements["time_s"]
    stills_s = np.intersect1d(examined_s, still_times_s(flight))
    remarks += heading_remarks(
        flight.camera_poses().at(stills_s), review.positions.camera_poses.at(stills_s)
    )
    poses = _poses_throughout(review)
    poses = poses[np.isfinite(poses["pitch_deg"] + poses["height_m"] + poses["lat"])]
    told, ground = flight.geodata.telemetry.at(poses["time_s"]), flight.geodata.ground
    disputed = np.abs(wrapped(told["yaw_deg"] - told["rival_yaw_deg"])) > DISPUTE_DEG
    heading_source = review.positions.camera_poses.heading_source
    misfits = poses["misfit"][~yaw_is_unchecked(poses)]
    turned_deg = _median(np.abs(review.positions.camera_poses.yaw_checks["yaw_offset_deg"]))
    unchecked = (poses["yaw_bias_deg"] > DISPUTE_DEG) & np.isfinite(poses["yaw_deg"])
    conditions = {
        f"The camera's heading was about {turned_deg:.0f}° off, and was corrected from the "
        "picture's motion.": turned_deg > _NOTABLE_TURN_DEG,
        "The camera's heading could not be checked, which widens the radii. That takes some 15 m "
        "of flight over steady ground.": unchecked.any() and not flight.has_stills,
        "The lens is not known, which widens the radii. Give its focal length.": (
            lens_is_assumed(poses).any()
        ),
        "The log's gimbal heading does not fit the picture, so its compass is used.": (
            heading_source == HeadingSource.COMPASS
        ),
        "The log's gimbal heading and compass disagree, and the picture cannot settle it.": (
            heading_source == HeadingSource.NEITHER and disputed.any()
        ),
        "The picture does not move as the telemetry says, which widens the radii. Check the lens "
        "and the offset, or add a terrain model.": _median(misfits) > _WORRYING_MISFIT,
        "The take-off point is not known, which widens the radii. Give it.": (
            isinstance(ground, Terrain) and ground.take_off_sigma_m > 2
        ),
    }
    return remarks + [text for text, holds in conditions.items() if holds]


def method_text(setup: CameraSetup) -> str:
    """Returns a sentence that states what the error radii assume."""
    ground = "a terrain model" if setup.terrain else "ground that is flat at take-off height"
    stated = ", and a camera said to point straight down" if setup.straight_down else ""
    return f"Each radius should hold its object 19 times in 20, given {ground}{stated}."


def _poses_throughout(review: Review) -> np.ndarray:
    segments = review.flight.segments
    each = max(_MOMENTS // len(segments), 1)
    times_s = [
        np.linspace(s.start_s, s.end_s, 1 if s.still else each, endpoint=False)
        for s in segments[:: len(segments) // _MOMENTS + 1]
    ]
    return review.positions.camera_poses.at(np.concatenate(times_s))


def _median(values: np.ndarray) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else math.nan
