"""Changes what the operator has said of a flight's camera, terrain and base map."""

from pathlib import Path

import msgspec

from app.flight.store.flight import Flight
from app.telemetry.wgs84 import LatLon, first_fix, offset_m
from detector.errors import UserError

_MAP_MARGIN_M = 300 + 300j
_FARTHEST_TAKE_OFF_M = 30_000


def set_up(flight: Flight, **changes: object) -> None:
    """Changes the `CameraSetup`. A new terrain or take-off point rereads the terrain file."""
    from app.geo.rasters import read_terrain  # GDAL is slow to load, and seldom needed

    setup, geodata = msgspec.structs.replace(flight.facts.setup, **changes), flight.geodata
    reread = "terrain" in changes or "take_off" in changes
    if setup == flight.facts.setup and not reread:
        return
    take_off_m = abs(offset_m(*_first_fix(flight), *setup.take_off)) if setup.take_off else 0
    if take_off_m > _FARTHEST_TAKE_OFF_M:
        raise UserError(
            f"That take-off point is over {_FARTHEST_TAKE_OFF_M // 1000} km from the flight. "
            "Give the latitude first, with a minus for south and west."
        )
    terrain = None
    if reread and setup.terrain:
        _first_fix(flight)  # raises if the flight has no positions
        if any(source.above_scene for source in geodata.sources.values()):
            raise UserError(
                f"The heights of {flight.facts.name} are already measured from the ground in the "
                "picture, so a terrain model would count the hills twice. Leave it out."
            )
        take_off = setup.take_off or known_take_off(flight)
        terrain = read_terrain(Path(setup.terrain), geodata.fixes, take_off)
    with flight.repositioning(setup=setup):
        if reread:
            geodata.set_terrain(terrain)


def set_base_map(flight: Flight, path: Path | None) -> None:
    from app.geo.rasters import bounds_of, check_base_map

    if path:
        origin, fixes = _first_fix(flight), flight.geodata.fixes
        path_m = offset_m(*origin, fixes["lat"], fixes["lon"])
        low_m = complex(path_m.real.min(), path_m.imag.min()) - _MAP_MARGIN_M
        high_m = complex(path_m.real.max(), path_m.imag.max()) + _MAP_MARGIN_M
        check_base_map(path, bounds_of(origin, low_m, high_m))
    flight.change(base_map=str(path.absolute()) if path else "")


def known_take_off(flight: Flight) -> LatLon | None:
    """Returns the telemetry's home point, or else where a recording began on the ground."""
    first = flight.geodata.fixes[:1]
    landed = len(first) and abs(first["height_m"][0]) < 2
    return flight.geodata.telemetry.take_off or (_first_fix(flight) if landed else None)


def _first_fix(flight: Flight) -> LatLon:
    if not (fix := first_fix(flight.geodata.fixes)):
        raise UserError(f"{flight.facts.name} has no GPS positions. Attach its telemetry first.")
    return fix
