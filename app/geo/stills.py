"""The telemetry in a still's EXIF and XMP."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from app.geo.samples import Readings, blank, cleaned
from detector.images import size_and_orientation

# Not through an XML parser: the XT S declares its namespace twice, and cuts the packet short.
_XMP_NUMBER = re.compile(
    rb"""\b(?:drone-dji|DJI):(\w+)(?:\s*=\s*["']|>)\s*([-+]?\d+(?:\.\d+)?)\s*["'<]"""
)
_XMP_FIELDS = {
    b"GpsLatitude": "lat",
    b"GpsLongitude": "lon",
    b"GpsLongtitude": "lon",
    b"RelativeAltitude": "height_m",
    b"AbsoluteAltitude": "altitude_m",
    b"FlightYawDegree": "heading_deg",
    b"GimbalPitchDegree": "pitch_deg",
    b"GimbalYawDegree": "yaw_deg",
    b"GimbalRollDegree": "roll_deg",
}
_ROLL_OF_ORIENTATION_DEG = {0: 0, 1: 0, 3: 180, 6: -90, 8: 90}


def read_still(path: Path) -> Readings:
    """The angles are those of the picture as it is shown."""
    _, orientation = size_and_orientation(path)
    with Image.open(path) as image:
        exif, xmp = image.getexif(), image.info.get("xmp", b"")
        gps, camera = exif.get_ifd(ExifTags.IFD.GPSInfo), exif.get_ifd(ExifTags.IFD.Exif)
    sample = blank(1)
    sample["time_s"] = sample["rounding_deg"] = 0
    sample["lat"] = _degrees(
        gps.get(ExifTags.GPS.GPSLatitude), gps.get(ExifTags.GPS.GPSLatitudeRef)
    )
    sample["lon"] = _degrees(
        gps.get(ExifTags.GPS.GPSLongitude), gps.get(ExifTags.GPS.GPSLongitudeRef)
    )
    sample["focal_35mm"] = _number(camera.get(ExifTags.Base.FocalLengthIn35mmFilm))
    sample["zoom"] = _number(camera.get(ExifTags.Base.DigitalZoomRatio))
    for key, value in _XMP_NUMBER.findall(xmp if isinstance(xmp, bytes) else b""):
        name = _XMP_FIELDS.get(key)
        if name and math.isnan(sample[name][0]):
            sample[name] = float(value)
    if turn_deg := _ROLL_OF_ORIENTATION_DEG.get(orientation):
        sample["roll_deg"] = np.nan_to_num(sample["roll_deg"]) + turn_deg
    elif turn_deg is None:  # mirrored
        sample["pitch_deg"] = sample["yaw_deg"] = math.nan
    return Readings(cleaned(sample))


def _degrees(parts: object, hemisphere: object) -> float:
    sign = {"N": 1, "E": 1, "S": -1, "W": -1}.get(str(hemisphere)[:1].upper(), math.nan)
    if not isinstance(parts, tuple):
        return math.nan
    return sign * sum(_number(part) / 60**place for place, part in enumerate(parts))


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan
