"""Reads terrain models and base maps with GDAL, never from the network, and writes GeoTIFFs."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Resampling
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds

from app.geo.terrain import FARTHEST_M, Terrain
from app.telemetry.wgs84 import LatLon, metres_per_degree, moved, offset_m
from detector.errors import UserError

Bounds = tuple[float, float, float, float]
"""West, south, east and north, in degrees."""
_DEGREES = "EPSG:4326"
_MOST_CELLS, _LEAST_CELL_M = 1600, 1.0
_FOOT_M = 0.3048
_BASIS_TAG = "SKYTALLY_BASIS"
_SURROUNDINGS_M = 500
# Files beside a raster, and the other drivers, can all name a server.
_OFFLINE = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GTIFF_REPORT_COMPD_CS": "YES"}


def bounds_of(origin: LatLon, low_m: complex, high_m: complex) -> Bounds:
    """Returns the bounds of a rectangle of offsets. East may pass 180, so that it exceeds west."""
    east, north = map(float, metres_per_degree(origin.lat))
    return (
        origin.lon + low_m.real / east,
        origin.lat + low_m.imag / north,
        origin.lon + high_m.real / east,
        origin.lat + high_m.imag / north,
    )


def read_terrain(path: Path, fixes: np.ndarray, take_off: LatLon | None) -> Terrain:
    """Reads the part of a terrain model that can be seen from the `fixes`. Without a take-off point
    it uses the first fix, whose height is as uncertain as the ground around it is uneven."""
    origin = take_off or LatLon(*fixes[["lat", "lon"]][0].tolist())
    path_m = np.append(offset_m(*origin, fixes["lat"], fixes["lon"]), 0)
    with _opened(path) as raster:
        if raster.count > 2 or raster.dtypes[0] == "uint8":
            raise UserError(f"{path.name} is a picture, not heights. Use it as the base map.")
        covered = transform_bounds(raster.crs, _DEGREES, *raster.bounds)
        own_cell_m = float(metres_per_degree(0)[1]) * (covered[3] - covered[1]) / raster.height
        margin_m = FARTHEST_M * (1 + 1j)
        low_m = complex(path_m.real.min(), path_m.imag.min()) - margin_m
        high_m = complex(path_m.real.max(), path_m.imag.max()) + margin_m
        span_m = high_m - low_m
        cell_m = max(own_cell_m, _LEAST_CELL_M, max(span_m.real, span_m.imag) / _MOST_CELLS)
        size = max(math.ceil(span_m.real / cell_m), 2), max(math.ceil(span_m.imag / cell_m), 2)
        bounds = bounds_of(origin, low_m, high_m)
        unit_m = raster.scales[0] * _unit_m(raster, path)
        with _warped(raster, bounds, size, dtype="float32", nodata=np.nan) as warped:
            heights_m = warped.read(1) * np.float32(unit_m)
    heights_m[~(np.abs(heights_m) < 9000)] = np.nan  # a mark for no data that was not declared
    terrain = Terrain(heights_m, bounds)
    base_m = terrain.height_at(np.array(origin.lat), np.array(origin.lon))
    if np.isnan(base_m):
        raise UserError(
            f"{path.name} has no height for {origin.lat:.5f}, {origin.lon:.5f}, where the flight "
            "began. Choose a terrain model that covers it, or give the take-off point."
        )
    terrain = replace(terrain, heights_m=heights_m - np.float32(base_m))
    if take_off:
        return terrain
    steps_m = np.linspace(-_SURROUNDINGS_M, _SURROUNDINGS_M, 41)
    around_m = terrain.height_at(*moved(*origin, steps_m + 1j * steps_m[:, None]))
    return replace(terrain, take_off_sigma_m=float(np.sqrt(np.nanmean(around_m**2))))


def check_base_map(path: Path, bounds: Bounds) -> None:
    if not draw_base_map(path, bounds, (64, 64))[..., 3].any():
        raise UserError(f"{path.name} does not cover this flight. Choose a map that does.")


def draw_base_maps(paths: Sequence[Path], bounds: Bounds, size: tuple[int, int]) -> np.ndarray:
    """Returns several maps as one, each drawn over those before it."""
    pixels = np.zeros((size[1], size[0], 4), np.uint8)
    for path in paths:
        layer = draw_base_map(path, bounds, size)
        pixels = np.where(layer[..., 3:], layer, pixels)
    return pixels


def geotiff(rgba: np.ndarray, bounds: Bounds, basis: str) -> bytes:
    """Returns a north-up picture as a cloud-optimized GeoTIFF: JPEG tiles with a mask and
    overviews. `basis_of` reads the text back."""
    height, width, _ = rgba.shape
    layout = {"crs": _DEGREES, "dtype": "uint8"} | _grid(bounds, (width, height))
    with rasterio.Env(**_OFFLINE), rasterio.MemoryFile() as file:
        with file.open("COG", count=4, compress="JPEG", quality=88, **layout) as raster:
            raster.colorinterp = [ColorInterp[name] for name in ("red", "green", "blue", "alpha")]
            raster.update_tags(**{_BASIS_TAG: basis})
            raster.write(rgba.transpose(2, 0, 1))
        return bytes(file.read())


def basis_of(path: Path) -> str:
    """Returns the text that `geotiff` put in a file, or none if it is missing or damaged."""
    with suppress(UserError), _opened(path) as raster:
        return str(raster.tags().get(_BASIS_TAG, ""))
    return ""


def draw_base_map(path: Path, bounds: Bounds, size: tuple[int, int]) -> np.ndarray:
    """Returns the map as RGBA with north up, transparent where it has nothing. The file's coarser
    zoom levels are used for a wide view, and also where the finer ones have no tiles."""
    pixels = np.zeros((size[1], size[0], 4), np.uint8)
    with _opened(path) as raster:
        left, _, right, _ = transform_bounds(_DEGREES, raster.crs, *bounds)
        shrink, factors = abs(right - left) / size[0] / raster.res[0], raster.overviews(1)
        tiled = raster.driver == "MBTiles"
    first = sum(factor <= shrink for factor in factors) - 1
    for level in range(first, len(factors) if tiled else first + 1):
        with _opened(path, **({"overview_level": level} if level >= 0 else {})) as raster:
            clear = pixels[..., 3] == 0
            pixels[clear] = _picture(raster, bounds, size)[clear]
        if pixels[..., 3].all():
            break
    return pixels


def _picture(raster: rasterio.DatasetReader, bounds: Bounds, size: tuple[int, int]) -> np.ndarray:
    paletted = raster.colorinterp[0] == ColorInterp.palette
    with _warped(
        raster,
        bounds,
        size,
        add_alpha=ColorInterp.alpha not in raster.colorinterp,
        resampling=Resampling.nearest if paletted else Resampling.bilinear,
    ) as warped:
        bands = warped.read([1, 2, 3] if raster.count >= 3 else [1, 1, 1]).transpose(1, 2, 0)
        shown = warped.read(warped.colorinterp.index(ColorInterp.alpha) + 1) > 0
    shown &= np.isfinite(bands).all(axis=2)
    if paletted:
        bands = np.array(list(raster.colormap(1).values()), np.uint8)[bands[..., 0], :3]
    elif bands.dtype != np.uint8 and shown.any():
        bands = np.interp(np.nan_to_num(bands), np.percentile(bands[shown], (1, 99)), (0, 255))
    return np.dstack([np.where(shown[..., None], bands, 0), 255 * shown]).astype(np.uint8)


def _unit_m(raster: rasterio.DatasetReader, path: Path) -> float:
    vertical = raster.crs.to_wkt().partition("VERT_CS")[2]
    stated = (raster.units[0] or vertical).lower()
    if not stated and raster.crs.is_projected and raster.crs.linear_units_factor[1] != 1:
        raise UserError(
            f"{path.name} is laid out in feet, and does not say whether its heights are feet or "
            "metres. Use a terrain model in metres, or one that states its unit."
        )
    return _FOOT_M if "foot" in stated or "feet" in stated or stated.endswith("ft") else 1


def _warped(
    raster: rasterio.DatasetReader,
    bounds: Bounds,
    size: tuple[int, int],
    **options: object,
) -> WarpedVRT:
    settings = _grid(bounds, size) | {"resampling": Resampling.bilinear} | options
    return WarpedVRT(raster, crs=_DEGREES, **settings)


def _grid(bounds: Bounds, size: tuple[int, int]) -> dict[str, object]:
    (west, south, east, north), (width, height) = bounds, size
    cells = rasterio.Affine((east - west) / width, 0, west, 0, (south - north) / height, north)
    return {"transform": cells, "width": width, "height": height}


@contextmanager
def _opened(path: Path, **options: int) -> Iterator[rasterio.DatasetReader]:
    if not path.is_file():
        raise UserError(f"There is no file at {path}. Put it back, or choose another.")
    driver = "MBTiles" if path.suffix.lower() == ".mbtiles" else "GTiff"
    try:
        with rasterio.Env(**_OFFLINE), warnings.catch_warnings():
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path.absolute(), driver=driver, **options) as raster:
                if not (raster.crs and (raster.crs.is_geographic or raster.crs.is_projected)):
                    raise UserError(
                        f"{path.name} does not say where on Earth it lies. Export it from your "
                        "GIS as a GeoTIFF with a coordinate system."
                    )
                if "OVERVIEW_FILE" in map(str.upper, raster.tags(ns="OVERVIEWS")):
                    raise UserError(f"{path.name} depends on another file. Export it again.")
                yield raster
    except RasterioError:
        raise UserError(
            f"{path.name} cannot be read as a GeoTIFF, or as an MBTiles file of pictures. If it "
            "holds vector tiles, export them as pictures; otherwise copy it again."
        ) from None
