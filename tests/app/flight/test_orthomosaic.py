import numpy as np
import pytest
import rasterio

from app.export.report_map import report_map
from app.export.request import ExportFormat, Request
from app.flight.ingest.camera_setup import set_up
from app.flight.maps import orthomosaic
from app.flight.maps.orthomosaic import cached_orthomosaic, ground_picture, orthomosaic_of
from app.flight.review.review import Review
from app.geo.coverage import coverage_of
from app.geo.orthomosaic import MOST_CELLS, Orthomosaic
from app.geo.terrain import FlatGround, Terrain
from app.operations.exports import export
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError
from tests.support.oblique import TILTED, Scene, swap_telemetry

CAR_COLOURS = np.array(
    [(232, 232, 230), (36, 38, 44), (176, 36, 36), (40, 76, 156), (226, 182, 44)]
)


def quietly(share):
    pass


def mosaic_of(scene, times_s, size=(320, 180)):
    poses = np.concatenate([scene.told_pose(time_s) for time_s in times_s])
    sizes = np.tile(size, (len(poses), 1))
    return Orthomosaic(LatLon(*scene.origin), poses, sizes, FlatGround()), poses


def test_the_geotiff_shows_each_car_where_it_stands(tilted, tmp_path):
    export(Request(ExportFormat.GEOTIFF, (tilted,), out := tmp_path / "map.tif"))
    lats, lons = TILTED.lat_lon(*TILTED.cars_m.T)
    with rasterio.open(out) as raster:
        samples = np.ma.array(list(raster.sample(zip(lons, lats, strict=True), masked=True)))
    shown = np.flatnonzero(~samples.mask.any(axis=1))
    nearest = np.abs(samples.data[shown, None, :3] - CAR_COLOURS).sum(axis=2).argmin(axis=1)
    assert 15 < len(shown) < len(lats) and np.mean(nearest == shown % 5) > 0.85


def test_the_most_downward_view_wins_and_exposure_is_evened():
    scene = Scene([(0, 0, 0, 50, 0, -90), (1, 30, 0, 50, 0, -90)])
    mosaic, poses = mosaic_of(scene, [0, 1])
    striped = np.full((180, 320, 3), 150, np.uint8)
    striped[::2] = 170
    mosaic.add(poses[:1], (320, 180), np.full((180, 320, 3), 120, np.uint8))
    mosaic.add(poses[1:], (320, 180), striped)
    low_m, _ = mosaic.corners_m
    first, second = (
        mosaic.rgba()[40:-40, round((east_m - low_m.real) / mosaic.cell_m), 0]
        for east_m in (10, 20)
    )
    assert (first == 120).all() and second.std() > 2 and 120 < second.mean() < 136


def test_a_terrain_model_sets_the_scale_of_the_picture_and_of_the_coverage():
    scene = Scene([(0, 0, 0, 80, 0, -90)])
    lat, lon = scene.origin
    plateau = Terrain(np.full((40, 40), 40.0), (lon - 0.002, lat - 0.002, lon + 0.002, lat + 0.002))
    pose, origin, sizes = scene.told_pose(0), LatLon(lat, lon), np.array([(320, 180)])
    mosaic = Orthomosaic(origin, pose, sizes, plateau)
    mosaic.add(pose, (320, 180), np.full((180, 320, 3), 120, np.uint8))
    shown_m2 = np.count_nonzero(mosaic.rgba()[..., 3]) * mosaic.cell_m**2
    assert shown_m2 == pytest.approx(320 * 180 * (40 / (24 * 400 / 43.27)) ** 2, rel=0.06)
    assert (
        0.2 < coverage_of(origin, pose, sizes, np.ones(1), plateau).searched.area / shown_m2 < 0.7
    )


def test_a_long_flight_has_a_bounded_size():
    scene = Scene([(0, 0, 0, 50, 0, -90), (1, 9000, 7000, 50, 0, -90)])
    mosaic, _ = mosaic_of(scene, np.linspace(0, 1, 20))
    low_m, high_m = mosaic.corners_m
    assert (high_m - low_m).real * (high_m - low_m).imag / mosaic.cell_m**2 < 1.01 * MOST_CELLS


def test_the_cache_follows_the_poses_and_can_be_damaged_or_deleted(tilted, monkeypatch):
    monkeypatch.setattr(orthomosaic, "MOST_PICTURES", 2)
    with Review(tilted) as review:
        path = orthomosaic_of(review.flight, review.positions, quietly)
        assert cached_orthomosaic(review.flight, review.positions) == path
        whole = path.read_bytes()
        for spoil in (lambda: path.write_bytes(b"II*"), path.unlink):
            spoil()
            assert ground_picture(review.flight, review.positions, quietly).read_bytes() == whole
        set_up(review.flight, lens_35mm=50)
        review.reload()
        assert not cached_orthomosaic(review.flight, review.positions)


def test_a_report_has_a_map_without_the_video_and_none_without_telemetry(tilted, tmp_path):
    with Review(tilted) as review:
        rows, video = np.flatnonzero(review.counted), review.flight.segments[0].locate(tilted)
        video.rename(away := tmp_path / "away.mp4")
        plain = report_map(review, rows, (0, np.inf), quietly, blur_people=False)
        away.rename(video)
        sharp, blurred = (
            report_map(review, rows, (0, np.inf), quietly, blur_people=on) for on in (False, True)
        )
    assert "own pictures" in sharp.caption and "own pictures" not in plain.caption
    assert len(plain.jpeg) < len(blurred.jpeg) < len(sharp.jpeg)
    assert "Seen is not cleared" in sharp.sentences[0]
    swap_telemetry(tilted, None)
    with pytest.raises(UserError, match="can be laid on the ground"):
        export(Request(ExportFormat.GEOTIFF, (tilted,), tmp_path / "map.tif"))
