"""Finds where to write the names of lines and zones, so that they do not hide what crosses."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import shapely

from app.counting.lines_and_zones import LineOrZone, Point

Bounds = tuple[float, float, float, float]


def name_centres(
    shapes: Sequence[LineOrZone], size_of: Callable[[str], Point], bounds: Bounds
) -> dict[str, Point]:
    """Returns the middle of each name's plate, for the shapes that show in a box. A line's lies
    past one of its ends, which is off the road, if it is in view there and clear of the other
    lines and names. Otherwise it is on the line."""
    centres: dict[str, Point] = {}
    taken = {each.name: shapely.LineString(each.points) for each in shapes if each.is_line}
    plates: list[shapely.Polygon] = []
    for shape in shapes:
        if not (centre := _on_the_outline(shape, bounds)):
            continue
        half = np.divide(size_of(shape.name), 2)
        others = [*plates, *(line for name, line in taken.items() if name != shape.name)]
        for place in _past_the_ends(shape, half):
            plate = shapely.box(*(place - half), *(place + half))
            is_clear = all(plate.distance(each) > half[1] for each in others)
            if is_clear and shapely.box(*bounds).covers(plate):
                centre = float(place[0]), float(place[1])
                break
        centres[shape.name] = centre
        plates.append(shapely.box(*(centre - half), *(centre + half)))
    return centres


def _on_the_outline(shape: LineOrZone, bounds: Bounds) -> Point | None:
    """Returns a point on the part of a shape that shows in a box, or None if none does. On a line
    it is a quarter of the way along, clear of other lines' ends and the traffic in the middle."""
    outline = (shapely.LineString if shape.is_line else shapely.LinearRing)(shape.points)
    if (shown := shapely.clip_by_rect(outline, *bounds)).is_empty:
        return None
    point = shown.interpolate(0.25 * shape.is_line, normalized=True)
    return point.x, point.y


def _past_the_ends(shape: LineOrZone, half: np.ndarray) -> Iterator[np.ndarray]:
    """Yields the middles of plates that touch each end of a line, which shows whose they are."""
    ends = np.array(shape.points)
    if shape.is_line and (length := np.linalg.norm(ends[0] - ends[1])):
        way = (ends[0] - ends[1]) / length
        reach = 1 / (np.abs(way) / half).max()
        yield from (ends[0] + way * reach, ends[1] - way * reach)
