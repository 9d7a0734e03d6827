import numpy as np
import pytest
from PIL import ExifTags, Image

from app.geo.projection import Lack
from app.geo.still_positions import StillView
from app.geo.stills import read_still
from tests.benchmarks.positions import van_gaps_m
from tests.support.oblique import Scene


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
    def warning(height_m, focal_35mm, input_scale=1):
        scene = Scene([(0, 0, 0, height_m, 0, -90)], focal_35mm=focal_35mm, textured=False)
        view = StillView(scene.write_still(tmp_path / "a.jpg", 0), (1920, 1080))
        small = view.size_warning(("person", "car", "forklift"), input_scale)
        return list(small.lengths_px) if small else []

    assert warning(120, 24) == ["person"] and warning(700, 24) == ["person", "car"]
    assert warning(40, 24) == warning(120, 70) == warning(120, 24, input_scale=2) == []


def test_each_real_vans_two_positions_agree(real_data):
    assert max(van_gaps_m(real_data)) < 4


def test_real_thermal_stills(real_data):
    folder = real_data / "stills"
    (sample,) = read_still(folder / "DJI_XTS.jpg").samples
    found = sample[["lat", "lon", "height_m", "pitch_deg", "yaw_deg"]].tolist()
    assert found == pytest.approx((36.729694, 119.843342, 37.7, 19.9, 91.3))
    box = np.array([[310.0, 246, 330, 266]])
    assert StillView(folder / "DJI_XTS.jpg", (640, 512)).positions(box)[0].lack == Lack.HORIZON
    assert StillView(folder / "M3T_DJI_0001_R.JPG", (640, 512)).positions(box) == [None]
