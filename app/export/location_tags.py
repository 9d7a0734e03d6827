"""The location that a clip or snapshot carries, when it is asked to."""

import numpy as np
from PIL import ExifTags, Image

from app.export.request import Request
from app.flight.review.review import Review
from app.geo.coordinates import decimal_degrees
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError


def location_lines(review: Review, time_s: float, row: int) -> list[str]:
    """Of the aircraft then, and of the sighting in that row, if any."""
    now = review.flight.geodata.telemetry.at(np.array([time_s]))[0]
    lines = (
        [f"Aircraft {decimal_degrees(now['lat'], now['lon'])}"] if np.isfinite(now["lat"]) else []
    )
    if row >= 0 and (position := review.position(row)):
        lines.append(f"#{review.sightings.number(row)} {position.text()}")
    return lines


def camera_location(review: Review, request: Request, from_s: float, to_s: float) -> LatLon | None:
    """The aircraft's first in that span, as a file's tags are of where it was taken from."""
    if not request.location:
        return None
    fixes = review.flight.geodata.telemetry.at(np.linspace(from_s, to_s, 200))
    if not len(fixes := fixes[np.isfinite(fixes["lat"])]):
        raise UserError("No GPS position is known for that time. Export it without the location.")
    return LatLon(*fixes[["lat", "lon"]][0].tolist())


def video_tags(location: LatLon | None) -> dict[str, str]:
    """In the form of ISO 6709."""
    return {"location": f"{location.lat:+010.6f}{location.lon:+011.6f}/"} if location else {}


def exif_of(location: LatLon | None) -> bytes:
    if not location:
        return b""

    def sexagesimal(degrees: float) -> tuple[float, float, float]:
        minutes, seconds = divmod(abs(degrees) * 3600, 60)
        return *divmod(minutes, 60), round(seconds, 4)

    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {
        ExifTags.GPS.GPSLatitudeRef: "NS"[location.lat < 0],
        ExifTags.GPS.GPSLatitude: sexagesimal(location.lat),
        ExifTags.GPS.GPSLongitudeRef: "EW"[location.lon < 0],
        ExifTags.GPS.GPSLongitude: sexagesimal(location.lon),
    }
    return exif.tobytes()
