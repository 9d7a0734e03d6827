import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from app.flight.ingest.mot import MotBoxes
from detector.errors import UserError
from tests.support.mangling import mangled

sides = st.integers(1, 300)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("mot") / "boxes.txt"


@given(
    st.lists(st.tuples(st.integers(1, 3), sides, sides, sides, sides), max_size=5),
    st.sampled_from([",", ", ", ";", "\t", " "]),
)
def test_each_box_comes_back_in_its_frame(file, rows, mark):
    lines = (mark.join(map(str, (frame, -1, *box, 0.5))) + "\r\n" for frame, *box in rows)
    file.write_bytes("".join(lines).encode())
    boxes = MotBoxes(file)
    for number in (1, 2, 3):
        written = [[x, y, x + w, y + h] for frame, x, y, w, h in rows if frame == number]
        assert boxes.in_frame(number, (600, 600), 0.1).xyxy.tolist() == written


@given(mangled("1,-1,10,20,30,40,0.9\n2,-1,15,25,30,40,0.8\n"))
@example("1,-1," + "x" * 131_073)
def test_damaged_rows_are_refused_by_line_or_give_boxes_in_the_frame(file, text):
    file.write_bytes(text.encode())
    try:
        found = MotBoxes(file).in_frame(1, (100, 50), 0)
    except UserError as error:
        assert "boxes.txt, line" in str(error)
    else:
        assert np.all((found.xyxy >= 0) & (found.xyxy <= (100, 50, 100, 50)))
        assert np.all((found.scores >= 0) & (found.scores <= 1))
