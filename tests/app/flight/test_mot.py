import pytest

from app.flight.ingest.mot import MotBoxes
from detector.errors import UserError


def read(tmp_path, text):
    (tmp_path / "boxes.txt").write_bytes(text.encode())
    found = MotBoxes(tmp_path / "boxes.txt").in_frame(1, (100, 100), 0.1)
    return [
        (*box, round(score, 2))
        for box, score in zip(found.xyxy.tolist(), found.scores.tolist(), strict=True)
    ]


@pytest.mark.parametrize(
    "text",
    [
        "2,-1,1,1,5,5,0.9\n1,-1,10,20,30,95,0.5,-1,-1,-1\n1,-1,1,1,5,5,0.05\n",
        "\ufeffframe;id;x;y;w;h;conf\r\n1;7;10;20;30;95;0.5;\r\n\r\n",
        "# from a tool that counts from 0, in per cent\n0 -1 10 20 30 95 50\n",
    ],
)
def test_rows_as_tools_write_them(tmp_path, text):
    assert read(tmp_path, text) == [(10, 20, 40, 100, 0.5)]


@pytest.mark.parametrize("tail", ["", ",0,3,1", ",-1", ",1"])
def test_a_flag_in_the_seventh_column_is_not_a_score(tmp_path, tail):
    assert read(tmp_path, f"1,4,10,20,30,40{tail}") == [(10, 20, 40, 60, 1)]


@pytest.mark.parametrize(
    "row",
    [
        "1,2,3",
        "1,1,nan,0,5,5",
        "1.5,1,0,0,5,5",
        "1,1,0,0,-5,5",
        "1,,0,0,5,5",
        "1;1;0,5;0,5;5;5",
        '1,1,"1,015",0,5,5',
    ],
)
def test_a_bad_row_is_named(tmp_path, row):
    with pytest.raises(UserError, match="line 2"):
        read(tmp_path, f"1,1,0,0,5,5\n{row}")
