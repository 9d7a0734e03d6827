"""Says how each kind of ground looks, on the window's map, in the report and in map files."""

from typing import Literal, NamedTuple

import numpy as np

from app.flight.review.map_data import MapData
from app.geo.coverage import LEVELS_PX

AREA_COLOUR, SEARCHED_COLOUR = "#FFFFFF", "#19D3A0"
GAP_COLOUR, COARSE_COLOUR, FIND_COLOUR = "#FF4FD8", "#FFC247", "#FF0000"
# These run from dark to light, so that they keep their order in grey and for any eyes.
BAND_COLOURS = dict(
    zip(LEVELS_PX[1:], ("#3B528B", "#2C7FB8", "#21A585", "#7AD151", "#FDE725"), strict=True)
)


class Patch(NamedTuple):
    """One kind of ground on a map, with its line in the legend."""

    label: str
    rings_m: list[np.ndarray]
    colour: str
    style: Literal["edged", "hatched", "filled", "dashed"]
    """An edged patch is tinted only just inside its outline, so that it hides nothing."""


def patches_of(chart: MapData, *, by_pixels: bool = False) -> list[Patch]:
    """Returns the patches that a chart has, from the bottom up. With `by_pixels`, a search's seen
    ground is coloured by how long a person would have been there."""
    search = chart.search
    searched_m = search.searched_m if search else chart.examined_m
    patches = [Patch("Searched", searched_m, SEARCHED_COLOUR, "edged")]
    if search and by_pixels:
        patches = [
            Patch(f"Seen at {label}", rings_m, BAND_COLOURS[least_px], "filled")
            for least_px, label, rings_m in search.bands
        ]
    if search:
        patches += [
            Patch("Too few pixels", search.too_coarse_m, COARSE_COLOUR, "hatched"),
            Patch("Not searched", search.unsearched_m, GAP_COLOUR, "hatched"),
            Patch("Search area", search.area_m, AREA_COLOUR, "dashed"),
        ]
    return [patch for patch in patches if patch.rings_m]
