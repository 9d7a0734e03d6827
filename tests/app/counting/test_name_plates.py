import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.counting.name_plates import name_centres
from app.export.drawing import Canvas


def centre_of_first(*lines):
    shapes = [LineOrZone(str(index), 0, points) for index, points in enumerate(lines)]
    return name_centres(shapes, lambda _: (40, 20), (0, 0, 400, 400)).get("0")


def test_a_name_is_past_an_end_that_is_in_view_and_free():
    line, across_its_start = ((100, 50), (200, 50)), ((80, 30), (80, 200))
    assert centre_of_first(line) == (80, 50)
    assert centre_of_first(((100, 100), (100, 200))) == (100, 90)
    assert centre_of_first(((10, 50), (200, 50))) == (220, 50)
    assert centre_of_first(line, across_its_start) == (220, 50)
    assert centre_of_first(((0, 50), (400, 50))) == (100, 50)
    assert centre_of_first(((500, 50), (600, 50))) is None


def test_an_exported_name_leaves_the_road_clear():
    pixels = np.full((360, 640, 3), 90, np.uint8)
    Canvas(pixels).lines_and_zones([LineOrZone("Mill Road North", 0, ((200, 100), (400, 100)))])
    drawn_off_the_line = (np.delete(pixels, range(95, 106), axis=0) != 90).any(axis=(0, 2))
    assert drawn_off_the_line[:200].any() and not drawn_off_the_line[202:].any()


def test_a_name_with_no_room_past_an_end_is_on_the_part_in_view():
    assert centre_of_first(((-500, 50), (900, 50))) == (100, 50)
    assert centre_of_first(((10, 10), (60, 10), (60, 60))) == (10, 10)
    assert centre_of_first(((500, 10), (560, 10), (560, 60))) is None
    assert centre_of_first(((5, 5), (5, 5))) in (None, (5, 5))
