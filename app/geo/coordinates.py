"""Writes and reads positions in the forms that people read out or type into a map."""

import re
from collections.abc import Callable

import mgrs

from app.telemetry.wgs84 import LatLon
from detector.errors import UserError

_TYPED = re.compile(r"([-+]?[\d.]+)°?\s*([NS]?)\s*[,;\s]\s*([-+]?[\d.]+)°?\s*([EW]?)")


def decimal_degrees(lat: float, lon: float) -> str:
    return f"{lat:.6f}, {lon:.6f}"


def degrees_and_minutes(lat: float, lon: float) -> str:
    def written(degrees: float, letters: str) -> str:
        whole, rest = divmod(round(abs(degrees) * 600_000), 600_000)
        return f"{whole}°{rest / 10_000:07.4f}'{letters[degrees < 0]}"

    return f"{written(lat, 'NS')} {written(lon, 'EW')}"


def in_utm(lat: float, lon: float) -> str:
    """Writes a position in UTM with its latitude band's letter, as handheld receivers do."""
    import pyproj  # slow to load, and `detect` does without it

    # MGRS begins with the UTM zone and band, and knows the irregular zones of Norway and Svalbard.
    code = mgrs.MGRS().toMGRS(lat, lon)
    if not code[0].isdigit():
        return "No UTM this near the pole"
    zone, band = int(code[:2]), code[2]
    easting, northing = pyproj.Proj(proj="utm", zone=zone, south=lat < 0, ellps="WGS84")(lon, lat)
    return f"{zone}{band} {easting:.0f} {northing:.0f}"


def in_mgrs(lat: float, lon: float) -> str:
    code = mgrs.MGRS().toMGRS(lat, lon)
    return f"{code[:-12]} {code[-12:-10]} {code[-10:-5]} {code[-5:]}"


USUAL_FORM = "Decimal degrees"
FORMS: dict[str, Callable[[float, float], str]] = {
    USUAL_FORM: decimal_degrees,
    "Degrees and minutes": degrees_and_minutes,
    "UTM": in_utm,
    "MGRS": in_mgrs,
}


def read_lat_lon(text: str) -> LatLon:
    """Reads a position that a person typed in decimal degrees."""
    match = _TYPED.fullmatch(text.replace("\N{MINUS SIGN}", "-").upper().strip(" ()"))
    if match and match[1].count(".") == match[3].count(".") == 1 and "." not in match.groups():
        lat = -abs(float(match[1])) if match[2] == "S" else float(match[1])
        lon = -abs(float(match[3])) if match[4] == "W" else float(match[3])
        if abs(lat) <= 90 and abs(lon) <= 180:
            return LatLon(lat, lon)
    raise UserError(
        f"'{text[:40]}' is not a position. Give latitude and longitude, as in 46.9993, -8.0006."
    )
