import pytest
from rasterio.warp import transform

from app.geo.coordinates import FORMS, degrees_and_minutes, in_utm, read_lat_lon
from detector.errors import UserError


def test_each_form_in_the_south_and_west():
    (east,), (north,) = transform("EPSG:4326", "EPSG:32719", [-69.2], [-51.6])
    assert [written(-51.6, -69.2) for written in FORMS.values()] == [
        "-51.600000, -69.200000",
        "51°36.0000'S 69°12.0000'W",
        f"19F {east:.0f} {north:.0f}",
        f"19F DC {int(east) % 100_000:05} {int(north) % 100_000:05}",
    ]


def test_edges():
    assert degrees_and_minutes(46.99999999, -0.5) == "47°00.0000'N 0°30.0000'W"
    assert in_utm(60, 5).startswith("32V") and "No UTM" in in_utm(-85, 0)


@pytest.mark.parametrize("text", ["-33.9, -18.4", "(\N{MINUS SIGN}33.9 -18.4)", "33.9°s; 18.4°W"])
def test_a_typed_position(text):
    assert read_lat_lon(text) == (-33.9, -18.4)


@pytest.mark.parametrize("text", ["", "33,9", "118.4, 33.9", "1.2.3, 4.5", "., ."])
def test_what_is_no_position(text):
    with pytest.raises(UserError, match="is not a position"):
        read_lat_lon(text)
