"""Reads the telemetry in a still's EXIF and XMP."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags

from app.telemetry.omissions import FIELD_WORDS, Omissions
from app.telemetry.samples import Readings, blank, cleaned, missing_fields
from app.telemetry.still_lenses import lens_of_still
from detector.images import Tags, read_tags, size_and_orientation

# Not through an XML parser: the XT S declares its namespace twice, and cuts the packet short.
_XMP_VALUE = re.compile(
    r"""(?<![\w/-])([\w-]{1,30}:\w{1,40})(?:\s*=\s*["']|>)\s*([^"'<]{1,250})["'<]"""
)
_DRONE_PREFIXES = ("drone-dji", "DJI")
_XMP_FIELDS = {
    "GpsLatitude": "lat",
    "GpsLongitude": "lon",
    "GpsLongtitude": "lon",
    "Latitude": "lat",
    "Longitude": "lon",
    "RelativeAltitude": "height_m",
    "AbsoluteAltitude": "altitude_m",
    "FlightYawDegree": "heading_deg",
    "GimbalPitchDegree": "pitch_deg",
    "GimbalYawDegree": "yaw_deg",
    "GimbalRollDegree": "roll_deg",
}
# These tags look useful by name, but are not the camera's angles or a height above the ground.
_IGNORED_TAGS = re.compile(
    r"^(exif\w*|aux|crs|rdf):|:(Flight|LRF|Rtk|Calibrated|Perspective)|Type$|[Ii]mageHeight"
)
_COORDINATES = {
    "lat": (ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLatitudeRef, {"N": 1, "S": -1}),
    "lon": (ExifTags.GPS.GPSLongitude, ExifTags.GPS.GPSLongitudeRef, {"E": 1, "W": -1}),
}
_SAME_PLACE_DEG = 0.001
_ROLL_OF_ORIENTATION_DEG = {0: 0, 1: 0, 3: 180, 6: -90, 8: 90}


def read_still(path: Path) -> Readings:
    """Returns a still's one sample, with the angles of the picture as it is shown, upright."""
    size, orientation = size_and_orientation(path)
    tags, omissions = read_tags(path), Omissions()
    sample = blank(1)
    sample["time_s"] = sample["rounding_deg"] = 0
    sample["focal_35mm"] = _number(tags.camera.get(ExifTags.Base.FocalLengthIn35mmFilm))
    sample["zoom"] = _number(tags.camera.get(ExifTags.Base.DigitalZoomRatio))
    xmp = _XMP_VALUE.findall(tags.xmp.decode(errors="replace"))
    _read_xmp(xmp, sample, omissions)
    _read_position(tags, sample, omissions)
    samples = cleaned(sample, omissions)  # before the picture's turn is added to an unknown roll
    if turn_deg := _ROLL_OF_ORIENTATION_DEG.get(orientation):
        samples["roll_deg"] = np.nan_to_num(samples["roll_deg"]) + turn_deg
    elif turn_deg is None and np.isfinite(samples["pitch_deg"]).any():
        samples["pitch_deg"] = samples["yaw_deg"] = math.nan
        omissions.drop_values("gimbal angles", "the picture is mirrored")
    lens = None
    if len(samples) and turn_deg is not None and not samples["zoom"][0] > 1:
        named = {key.partition(":")[2]: written.strip() for key, written in xmp}
        # A DNG is developed without the correction that the camera's JPEGs have had.
        model = "" if path.suffix.lower() == ".dng" else _model(tags)
        stored_size = (size[1], size[0]) if turn_deg % 180 else size
        lens = lens_of_still(named, model, stored_size, float(samples["focal_35mm"][0]), omissions)
        lens = lens and lens.turned(-turn_deg)
    return Readings(samples, omissions=omissions.phrases(), lens=lens)


def _model(tags: Tags) -> str:
    return str(tags.camera.get(ExifTags.Base.Model, "")).strip("\0 ")


def _read_xmp(xmp: list[tuple[str, str]], sample: np.ndarray, omissions: Omissions) -> None:
    unread = []
    for key, written in xmp:
        prefix, _, name = key.partition(":")
        field = _XMP_FIELDS.get(name) if prefix in _DRONE_PREFIXES else None
        if not field:
            if not _IGNORED_TAGS.search(key):
                unread.append(key)
        elif math.isnan(sample[field][0]):
            sample[field] = _number(written.replace(",", "."))
            if math.isnan(sample[field][0]) and written.strip():
                omissions.drop_values(FIELD_WORDS[field], "not a number")
    omissions.drop_unknown_fields(unread, set(missing_fields(sample)) - {"lat", "focal_35mm"})


def _read_position(tags: Tags, sample: np.ndarray, omissions: Omissions) -> None:
    """Takes EXIF's position over the one that `sample` has from XMP, where it is whole. EXIF keeps
    each hemisphere in a tag of its own, which some programs lose, or leave at north and east."""
    position, lacks_hemisphere = {}, False
    for field, (tag, hemisphere_tag, signs) in _COORDINATES.items():
        degrees, in_xmp = _degrees(tags.gps.get(tag)), float(sample[field][0])
        hemisphere = tags.gps.get(hemisphere_tag, "")
        letter = hemisphere.decode("latin-1") if isinstance(hemisphere, bytes) else str(hemisphere)
        sign = signs.get(letter.strip()[:1].upper(), math.nan)
        if degrees < 0 or (in_xmp < 0 and abs(in_xmp + degrees) < _SAME_PLACE_DEG):
            sign = -1
        lacks_hemisphere |= math.isnan(sign) and degrees > 0
        position[field] = sign * abs(degrees)
    if all(map(math.isfinite, position.values())) and any(position.values()):
        sample["lat"], sample["lon"] = position["lat"], position["lon"]
    elif lacks_hemisphere and np.isnan(sample["lat"] + sample["lon"]).all():
        omissions.drop_values("position", "its tags do not say north or south, east or west")


def _degrees(written: object) -> float:
    """Converts degrees, minutes and seconds to degrees, which are negative if any part is."""
    parts = [_number(part) for part in (written if isinstance(written, tuple) else [written])]
    degrees = sum(abs(part) / 60**place for place, part in enumerate(parts[:3]))
    return -degrees if any(part < 0 for part in parts) else degrees


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
