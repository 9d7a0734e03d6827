import json
import zipfile

import numpy as np
import pytest

from app.geo import area_files
from app.geo.area_files import read_area
from app.geo.shapes import in_metres
from app.telemetry.wgs84 import LatLon
from detector.errors import UserError
from tests.support.oblique import PLACES, Scene

SCENE = Scene([], origin=PLACES["Fiji, across 180"])


def ring(*points_m):
    lats, lons = SCENE.lat_lon(*np.transpose(points_m))
    return np.column_stack([lons, lats]).tolist()


def square(east_m, side_m):
    corners = [(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]
    return ring(*(np.array(corners) * side_m + (east_m, east_m)))


FIELD, POND, WOOD = square(0, 200), square(50, 100), square(300, 100)
BOW_TIE = ring((0, 0), (200, 0), (0, 200), (200, 200))
TRAIL = ring((0, 0), (300, 0), (300, 300), (600, 300))


def geojson(*geometries):
    features = [{"type": "Feature", "geometry": each, "properties": {}} for each in geometries]
    return json.dumps({"type": "FeatureCollection", "features": features})


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


def kml_ring(points, boundary="outer", comma=","):
    text = "\n\t".join(f"{lon}{comma}{lat}{comma}0" for lon, lat in points)
    inner = f"<LinearRing><coordinates>\n{text}\n</coordinates></LinearRing>"
    return f"<{boundary}BoundaryIs>{inner}</{boundary}BoundaryIs>"


def gpx(*segments, tags=("trk", "trkseg", "trkpt")):
    points = ("".join(f'<{tags[2]} lat="{y}" lon="{x}"/>' for x, y in each) for each in segments)
    inner = "".join(f"<{tags[1]}>{each}</{tags[1]}>" if tags[1] else each for each in points)
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><{tags[0]}>{inner}</{tags[0]}></gpx>'


KML = (
    '<?xml version="1.0"?><kml xmlns="http://www.opengis.net/kml/2.2"><Folder><Placemark>'
    f"<MultiGeometry><Polygon>{kml_ring(FIELD)}{kml_ring(POND, 'inner')}</Polygon>"
    f"<Polygon>{kml_ring(WOOD, comma=', ')}</Polygon></MultiGeometry></Placemark></Folder></kml>"
)
CALTOPO = geojson(
    None,
    {"type": "Point", "coordinates": [*FIELD[0], 0, 0]},
    polygon([[*each, 0, 1.7e12] for each in FIELD[:-1]]),
    polygon(POND),
    {"type": "LineString", "coordinates": WOOD},
)


def read(tmp_path, name, content):
    path = tmp_path / name
    if name.endswith(".kmz") and content == KML:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("doc.kml", content)
    else:
        path.write_text(content, "utf-8-sig", newline="\r\n")
    area, note = read_area(path)
    return in_metres(area, LatLon(*SCENE.origin)).area / 10_000, note


@pytest.mark.parametrize(
    ("name", "content", "hectares"),
    [
        ("a.geojson", geojson(polygon(FIELD, POND), polygon(WOOD)), 4),
        ("a.json", json.dumps({"type": "MultiPolygon", "coordinates": [[FIELD], [WOOD]]}), 5),
        ("a.geojson", geojson(polygon(BOW_TIE)), 2),
        ("a.KML", KML, 4),
        ("a.kmz", KML, 4),
        ("a.gpx", gpx(FIELD, WOOD), 5),
        ("a.gpx", gpx(FIELD[:3], [*FIELD[3:4], *ring((0, 15))]), 4),
        ("a.gpx", gpx(FIELD, tags=("rte", "", "rtept")), 4),
    ],
    ids=lambda each: str(each)[:9],
)
def test_an_area_is_read_as_its_program_saves_it(tmp_path, name, content, hectares):
    assert read(tmp_path, name, content) == (pytest.approx(hectares, rel=1e-3), "")


def test_a_caltopo_map_gives_its_polygons_and_names_what_is_left_out(tmp_path):
    hectares, note = read(tmp_path, "map.json", CALTOPO)
    assert hectares == pytest.approx(4, rel=1e-3) and note.endswith("search area: 1.")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.gpx", gpx(TRAIL), "ends where it began"),
        ("a.gpx", gpx(FIELD).replace("lat=", "y="), "not readable GPX"),
        ("a.geojson", geojson({"type": "Point", "coordinates": FIELD[0]}), "no polygon or track"),
        ("a.geojson", geojson(polygon([[5e5, 5e6], [5e5, 6e6], [6e5, 6e6]])), "WGS 84"),
        ("a.geojson", geojson(polygon(square(0, 60_000))), "up to 50 km"),
        ("a.geojson", geojson(polygon(FIELD[:2])), "encloses no ground"),
        ("a.geojson", geojson(polygon(FIELD))[:-9], "not readable GeoJSON"),
        ("a.geojson", geojson(polygon(*FIELD)), "not readable GeoJSON"),
        ("a.kml", KML[:300], "not readable KML"),
        ("a.kmz", "no archive", "not readable KMZ"),
        ("a.shp", "", "GeoJSON, KML, KMZ or GPX"),
    ],
    ids=lambda each: str(each)[:9],
)
def test_a_file_with_no_area_is_refused_with_the_cause(tmp_path, name, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, name, content)


def test_the_limits_hold_for_what_an_archive_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(area_files, "MOST_CORNERS", 10)
    with pytest.raises(UserError, match="over 10 corners"):
        read(tmp_path, "a.kml", KML)
    monkeypatch.setattr(area_files, "MOST_BYTES", len(KML) - 1)
    with pytest.raises(UserError, match="by itself"):
        read(tmp_path, "a.kmz", KML)
