import numpy as np
import pytest
from PIL import ExifTags, Image

from app.flight.geolocation.loose_stills import StillView
from app.geo.projection import NoPositionReason
from app.telemetry.stills import read_still
from app.telemetry.wgs84 import offset_m
from detector.models.card import Card
from tests.benchmarks.positions import van_gaps_m
from tests.support.oblique import Scene
from tests.support.stills import DOWN, write_jpeg_still, xmp_of
from tests.support.verifying import CALIBRATION


def test_a_still_that_is_shown_turned_gives_the_same_positions(tmp_path):
    scene = Scene([(0, 0, 0, 50, 30, -60)], size=(400, 300))
    xyxy, _ = scene.boxes(0)
    with Image.open(scene.write_still(tmp_path / "a.jpg", 0)) as image:
        exif = image.getexif()
        exif[ExifTags.Base.Orientation] = 6
        image.save(tmp_path / "b.jpg", exif=exif, xmp=image.info["xmp"])
    turned = np.c_[300 - xyxy[:, 3], xyxy[:, 0], 300 - xyxy[:, 1], xyxy[:, 2]]
    plain, shown = (
        [(each.lat, each.lon) for each in StillView(tmp_path / name, size).positions(boxes)]
        for name, size, boxes in (("a.jpg", (400, 300), xyxy), ("b.jpg", (300, 400), turned))
    )
    np.testing.assert_allclose(plain, shown, rtol=0, atol=1e-6)
    np.testing.assert_allclose(plain[0], scene.origin, rtol=0, atol=0.002)


def test_height_and_zoom_decide_the_size_warning(tmp_path):
    def warning(height_m, focal_35mm, **settings):
        scene = Scene([(0, 0, 0, height_m, 0, -90)], focal_35mm=focal_35mm, textured=False)
        view = StillView(scene.write_still(tmp_path / "a.jpg", 0), (1920, 1080))
        small = view.size_warning(Card(classes=("person", "car", "forklift"), **settings))
        return list(small.lengths_px) if small else []

    assert warning(120, 24) == ["person"] and warning(700, 24) == ["person", "car"]
    assert warning(40, 24) == warning(120, 70) == warning(120, 24, input_scale=2) == []
    assert warning(100, 24) == ["person"] and warning(100, 24, calibration=CALIBRATION) == []


def test_each_real_vans_two_positions_agree(real_data):
    assert max(van_gaps_m(real_data)) < 4


def test_real_thermal_stills(real_data):
    folder = real_data / "stills"
    (sample,) = read_still(folder / "DJI_XTS.jpg").samples
    found = sample[["lat", "lon", "height_m", "pitch_deg", "yaw_deg"]].tolist()
    assert found == pytest.approx((36.729694, 119.843342, 37.7, 19.9, 91.3))
    box = np.array([[310.0, 246, 330, 266]])
    assert (
        StillView(folder / "DJI_XTS.jpg", (640, 512)).positions(box)[0].no_position_reason
        == NoPositionReason.HORIZON
    )
    assert StillView(folder / "M3T_DJI_0001_R.JPG", (640, 512)).positions(box) == [None]


UNSIGNED = {2: (34.0, 30.0, 0.0), 4: (64.0, 15.0, 0.0)}
SIGNED = {"GpsLatitude": -34.5, "GpsLongitude": 64.25}


@pytest.mark.parametrize(
    ("gps", "xmp"),
    [
        (UNSIGNED, SIGNED),
        (UNSIGNED | {1: "", 3: "\0"}, SIGNED),
        (UNSIGNED | {3: "E"}, SIGNED),
        (UNSIGNED | {1: "N", 3: "E"}, SIGNED),
        (UNSIGNED | {1: "south", 3: "e"}, {}),
        (UNSIGNED | {1: "S", 3: "E"}, SIGNED | {"GpsLatitude": 34.5}),
        ({1: "N", 2: (0.0, 0.0, 0.0), 3: "E", 4: (0.0, 0.0, 0.0)}, SIGNED),
    ],
)
def test_the_hemisphere_comes_from_whichever_tag_has_it(tmp_path, gps, xmp):
    readings = read_still(write_jpeg_still(tmp_path / "a.jpg", gps, xmp_of(xmp)))
    assert readings.samples[["lat", "lon"]].tolist() == [(-34.5, 64.25)]
    assert not readings.omissions


def test_no_hemisphere_is_guessed(tmp_path):
    readings = read_still(write_jpeg_still(tmp_path / "a.jpg", UNSIGNED, xmp_of(DOWN)))
    assert np.isnan(readings.samples["lat"]) and "north or south" in readings.omissions[0]


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize(
    ("pitch", "lack"), [(0, NoPositionReason.ANGLES), (-90, NoPositionReason.NONE)]
)
def test_a_yaw_of_zero_counts_unless_every_angle_is_zero(tmp_path, pitch, lack, orientation):
    angles = {"GimbalYawDegree": "+0.00", "GimbalRollDegree": "+0.00", "GimbalPitchDegree": pitch}
    xmp = xmp_of(DOWN | angles | {"FlightYawDegree": 63.4})
    path = write_jpeg_still(tmp_path / "a.jpg", xmp=xmp, orientation=orientation)
    assert (
        StillView(path, (64, 48)).positions(np.array([[20.0, 30, 24, 34]]))[0].no_position_reason
        == lack
    )


def test_the_radius_of_a_yaw_of_zero_also_holds_the_place_along_the_nose(tmp_path):
    def position(yaw, nose):
        xmp = xmp_of(DOWN | {"GimbalYawDegree": yaw, "FlightYawDegree": nose})
        view = StillView(write_jpeg_still(tmp_path / "a.jpg", xmp=xmp), (64, 48))
        view.pose = view.tagged_pose  # as for video, whose heading is not taken to be unchecked
        return view.positions(np.array([[54.0, 40, 58, 44]]))[0]

    north, doubtful, along = position(0, 0), position(0, 63.4), position(63.4, 63.4)
    assert (doubtful.lat, doubtful.lon) == (north.lat, north.lon)
    apart_m = abs(offset_m(north.lat, north.lon, along.lat, along.lon))
    assert north.error_m < apart_m < doubtful.error_m


def test_another_makers_angles_are_named_as_unread(tmp_path):
    xmp = xmp_of({"Pitch": 0.5, "Yaw": 12, "Serial": 7}, "Camera")
    (omission,) = read_still(write_jpeg_still(tmp_path / "a.jpg", xmp=xmp)).omissions
    assert omission.startswith("'Camera:Pitch', 'Camera:Yaw' (")
