"""Stills through a distorted lens, with OpenCV's model as the truth."""

import cv2
import numpy as np
from PIL import ExifTags, Image

from app.flight.geolocation.loose_stills import StillView
from tests.support.stills import xmp_of

# Of a Mavic 3E and a Phantom 4 RTK: the sensor's size, then DewarpData's numbers.
MAVIC_3E = (5280, 3956), (3713.3, 3713.3, 20.7, -16.7, -0.11258, 0.01487, -9e-5, 1e-7, -0.02706)
PHANTOM_4_RTK = (5472, 3648), (3678.9, 3671.4, 10.3, 27.4, -0.26865, 0.11085, 2e-4, -2e-4, -0.02748)
SHRUNK = 8


def write_distorted_still(path, scene, lens, orientation=1, model="", **tags):
    """A smaller copy, which keeps the calibration of the original. A tag of None is left out."""
    (width, height), numbers = lens
    _, _, height_m, yaw, pitch = scene.pose(0)
    (lat,), (lon,) = scene.lat_lon(*scene.pose(0)[:2])
    tags = {
        "GpsLatitude": lat,
        "GpsLongitude": lon,
        "RelativeAltitude": height_m,
        "GimbalYawDegree": yaw,
        "GimbalPitchDegree": pitch,
        "DewarpFlag": 0,
        "DewarpData": " 2022-06-08;" + ",".join(f"{each:.12f}" for each in numbers),
        "CalibratedOpticalCenterX": width / 2,
    } | tags
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Model] = orientation, model
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.FocalLengthIn35mmFilm: round(scene.focal_35mm)}
    xmp = xmp_of({name: value for name, value in tags.items() if value is not None})
    Image.new("RGB", (width // SHRUNK, height // SHRUNK)).save(path, exif=exif, xmp=xmp)
    return path


def seen_spots(scene, lens):
    """A grid of spots on the ground that are in the picture, and their pixels in the copy."""
    (width, height), (fx, fy, cx, cy, *coefficients) = lens
    spots_m = np.mgrid[-150:150:3.0, -150:150:3.0].reshape(2, -1).T
    scene_focal_px = scene.focal_35mm * 1.25 * scene.size[0] / 43.27
    points = (scene.pixels_of(0, spots_m) - np.divide(scene.size, 2)) / scene_focal_px
    size = np.array([width // SHRUNK, height // SHRUNK])
    matrix = np.array([[fx, 0, width / 2 + cx], [0, fy, height / 2 + cy], [0, 0, 1]])
    rays, zero = np.c_[points, np.ones(len(points))], np.zeros(3)
    pixels = cv2.projectPoints(rays, zero, zero, matrix, np.array(coefficients))[0][:, 0]
    pixels = (pixels - (width / 2, height / 2)) / SHRUNK + size / 2
    seen = (np.hypot(*points.T) < 1.2) & ((pixels > 0) & (pixels < size)).all(axis=1)
    return spots_m[seen], pixels[seen]


def still_errors_m(scene, path, spots_m, pixels):
    with Image.open(path) as image:
        turned = image.getexif()[ExifTags.Base.Orientation] == 6
        view = StillView(path, image.size[::-1] if turned else image.size)
        pixels = np.c_[image.height - pixels[:, 1], pixels[:, 0]] if turned else pixels
    found_m = [scene.metres(each.lat, each.lon) for each in view.positions(np.tile(pixels, 2))]
    return np.linalg.norm(found_m - spots_m, axis=1)
