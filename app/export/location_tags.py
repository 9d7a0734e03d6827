"""Writes the location that a clip or snapshot carries, if the operator asks for that."""

import numpy as np
from PIL import ExifTags, Image

from app.geo.coordinates import decimal_degrees
from app.telemetry.timeline import Telemetry
from app.telemetry.wgs84 import LatLon, first_fix
from detector.errors import UserError


def aircraft_caption(telemetry: Telemetry, time_s: float) -> list[str]:
    """Returns a line that gives the aircraft's position at that time, or none if it is unknown."""
    fix = first_fix(telemetry.at(np.array([time_s])))
    return [f"Aircraft {decimal_degrees(*fix)}"] if fix else []


def camera_location(telemetry: Telemetry, from_s: float, to_s: float) -> LatLon:
    """Returns the aircraft's first position in that span, since tags say where the camera was."""
    if not (fix := first_fix(telemetry.at(np.linspace(from_s, to_s, 200)))):
        raise UserError("No GPS position is known for that time. Export it without the location.")
    return fix


def video_tags(location: LatLon) -> dict[str, str]:
    """Returns a video's location tag, in the form of ISO 6709."""
    return {"location": f"{location.lat:+010.6f}{location.lon:+011.6f}/"}


def exif_of(location: LatLon) -> bytes:
    def sexagesimal(degrees: float) -> tuple[float, float, float]:
        minutes, seconds = divmod(abs(degrees) * 3600, 60)
        return *divmod(minutes, 60), round(seconds, 4)

    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "S" if location.lat < 0 else "N",
        ExifTags.GPS.GPSLatitude: sexagesimal(location.lat),
        ExifTags.GPS.GPSLongitudeRef: "W" if location.lon < 0 else "E",
        ExifTags.GPS.GPSLongitude: sexagesimal(location.lon),
    }
    return exif.tobytes()
