"""Finds a still's lens distortion, in DJI's own calibration or in a table of cameras."""

import math
from collections.abc import Mapping

from app.telemetry.lenses import Lens, units_per_35mm
from app.telemetry.omissions import Omissions

# OpenCV's k1, k2, k3, p1 and p2 for the JPEGs of each EXIF model's wide camera. The figures are
# from Theta-Limited/DroneModels (Apache-2.0, © Theta Informatics LLC).
_KNOWN_LENSES = {
    "FC220": (0.03298, -0.08560, 0.07778, 0.00041, -0.00081),  # Mavic Pro
    "FC300S": (-0.13244, 0.11106, -0.01583, 0.00011, 0.00011),  # Phantom 3
    "FC1102": (0.11723, -0.29796, 0.14229, 0.00051, -0.00029),  # Spark
    "FC2103": (0.18200, -0.59314, 0.41803, 0.00112, -0.00034),  # Mavic Air
    "FC3411": (-0.07215, 0.04306, 0.02723, 0.00047, 0.00026),  # Air 2S
    "FC7203": (0.23400, -0.71189, 0.54711, -0.00030, 0.00054),  # Mavic Mini
    "M3T": (0.18902, -0.45647, 0.24498, 0.00020, -0.00016),
    "ZH20T": (0.17326, -0.49168, 0.30884, 0.00003, 0.00016),
}
_WIDE_35MM = 30  # the zoom and thermal cameras of the same model have longer lenses
_SAME_LENS_SHARE = 0.15


def lens_of_still(
    xmp: Mapping[str, str],
    model: str,
    size: tuple[int, int],
    focal_35mm: float,
    omissions: Omissions,
) -> Lens | None:
    """Returns the lens of a picture as it is stored, unless the camera or an editor has already
    removed its distortion. `xmp` holds the tags by their names without a prefix."""
    flag = xmp.get("DewarpFlag")
    if flag not in (None, "0") or xmp.get("LensProfileEnable") == "1":
        return None
    if flag and "DewarpData" in xmp:
        lens = _calibrated_lens(xmp, size, focal_35mm)
        if not lens:
            omissions.drop_values("lens calibration", "damaged, or not of this picture")
        return lens
    if model in _KNOWN_LENSES and focal_35mm < _WIDE_35MM:
        k1, k2, k3, p1, p2 = _KNOWN_LENSES[model]
        return Lens(radial=(k1, k2, k3), tangential=(p2, p1))
    return None


def _calibrated_lens(
    xmp: Mapping[str, str], size: tuple[int, int], focal_35mm: float
) -> Lens | None:
    """Reads `date;fx,fy,cx,cy,k1,k2,p1,p2,k3`, which is in pixels from the sensor's centre."""
    try:
        numbers = [float(each) for each in xmp["DewarpData"].rpartition(";")[2].split(",")]
        focal_x, focal_y, centre_x, centre_y, k1, k2, p1, p2, k3 = numbers
        # A smaller copy keeps the tags of the original, whose width this gives.
        full_width = 2 * float(xmp.get("CalibratedOpticalCenterX", 0)) or size[0]
    except ValueError:
        return None
    focal_px = (focal_x + focal_y) / 2
    calibrated_35mm = focal_px * size[0] / full_width / float(units_per_35mm(size))
    is_other_lens = abs(calibrated_35mm - focal_35mm) > _SAME_LENS_SHARE * focal_35mm
    if is_other_lens or not (calibrated_35mm > 0 and math.isfinite(sum(numbers))):
        return None
    lens = Lens(
        radial=(k1, k2, k3),
        tangential=(p2, p1),
        centre=(centre_x / focal_px, centre_y / focal_px),
        focal_35mm=calibrated_35mm,
    )
    return (
        lens if lens.is_plausible(math.hypot(*size) / 2 * full_width / size[0] / focal_px) else None
    )
