import numpy as np
import pytest
import rasterio
from PIL import Image

from app.geo.projection import NoPositionReason, project_boxes
from app.geo.rasters import bounds_of, check_base_map, draw_base_map, read_terrain
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError
from tests.support.oblique import PLACES, Scene

SCENE = Scene([(0, 0, 0, 60, 20, -40)])
ORIGIN = LatLon(*SCENE.origin)


def hill_m(east_m, north_m):
    return 0.2 * north_m + 4 * np.sin(east_m / 30)


@pytest.fixture(scope="module")
def hill(tmp_path_factory):
    path = tmp_path_factory.mktemp("Karten 图") / "hill.tif"
    return SCENE.write_terrain(path, lambda *spot_m: 800 + hill_m(*spot_m))


def test_rays_end_on_the_terrain(hill):
    spots_m = np.array([(10, 50), (40, 70), (-15, 100)])
    xyxy = np.tile(SCENE.pixels_of(0, spots_m, hill_m(*spots_m.T)), 2)
    poses, size = np.repeat(SCENE.told_pose(0), 3), np.array([SCENE.size])

    def misses_m(ground):
        found_m = [
            SCENE.metres(e["lat"], e["lon"]) for e in project_boxes(poses, size, xyxy, ground)
        ]
        return np.linalg.norm(found_m - spots_m, axis=1)

    terrain = read_terrain(hill, poses, ORIGIN)
    assert misses_m(terrain).max() < 0.3 and misses_m(None).min() > 10
    poses["height_m"] = 1500
    assert set(project_boxes(poses, size, xyxy, terrain)["lack"]) == {NoPositionReason.TERRAIN}


def test_heights_in_feet_and_an_unknown_take_off(hill, tmp_path):
    feet = SCENE.write_terrain(tmp_path / "a.tif", lambda *spot_m: hill_m(*spot_m) / 0.3048)
    with rasterio.open(feet, "r+") as raster:
        raster.units = ["ft"]
    terrain = read_terrain(feet, SCENE.told_pose(0), None)
    assert terrain.height_at(*SCENE.lat_lon(0, 100)) == pytest.approx(20, abs=0.2)
    assert terrain.take_off_sigma_m > 20


@pytest.mark.parametrize("name", ["town.tif", "town.mbtiles"])
def test_a_base_map_lies_on_the_ground_and_is_clear_beyond_it(tmp_path, name):
    path = SCENE.write_base_map(tmp_path / name)
    above = Scene([(0, 20, 10, 100, 0, -90)], size=(160, 90))
    half_m = 100 * 43.27 / 1.25 / 24 / 2 * complex(1, 9 / 16)
    bounds = bounds_of(ORIGIN, 20 + 10j - half_m, 20 + 10j + half_m)
    drawn = draw_base_map(path, bounds, above.size)
    assert np.corrcoef(drawn[..., 1].ravel(), above.picture(0)[..., 1].ravel())[0, 1] > 0.7
    wide = draw_base_map(path, bounds_of(ORIGIN, -900 - 900j, 900 + 900j), (64, 64))
    assert wide[32, 32, 3] == 255 and wide[0, 0, 3] == 0
    with pytest.raises(UserError, match="does not cover"):
        check_base_map(path, bounds_of(LatLon(*PLACES["Alps"]), 0j, 100 + 100j))
    with pytest.raises(UserError, match="is a picture, not heights"):
        read_terrain(path, SCENE.told_pose(0), None)


def test_files_that_cannot_serve(hill, tmp_path):
    (tmp_path / "cut.tif").write_bytes(hill.read_bytes()[:5000])
    (tmp_path / "other.tif").write_text(  # GDAL would follow this to any file or server
        '<VRTDataset rasterXSize="300" rasterYSize="300"><VRTRasterBand band="1"><SimpleSource>'
        f"<SourceFilename>{hill}</SourceFilename></SimpleSource></VRTRasterBand></VRTDataset>"
    )
    Image.new("F", (8, 8)).save(tmp_path / "plain.tif")
    causes = {"cut": "cannot be read", "other": "cannot be read", "plain": "where on Earth"}
    for name, cause in (causes | {"gone": "no file"}).items():
        with pytest.raises(UserError, match=cause):
            read_terrain(tmp_path / f"{name}.tif", SCENE.told_pose(0), None)
    with pytest.raises(UserError, match="has no height for 47"):
        read_terrain(hill, SCENE.told_pose(0), LatLon(47, -69.2))
