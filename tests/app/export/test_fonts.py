import cv2
import numpy as np
import pytest

from app.export import fonts
from app.export.drawing import Canvas
from app.export.report.sketch import Sketch
from tests.support.tools import give_up


def captioned(text):
    Canvas(pixels := np.full((720, 400, 3), 90, np.uint8)).caption([text])
    return pixels


def sketched(text):
    sketch = Sketch(200 + 60j)
    sketch.write(100 + 30j, text, 24)
    return cv2.imdecode(np.frombuffer(sketch.jpeg(), np.uint8), cv2.IMREAD_COLOR)


@pytest.mark.parametrize("draw", [captioned, sketched])
@pytest.mark.parametrize("names", [("北门", "南门"), ("ボート", "バイク"), ("보트", "트럭")])
def test_east_asian_names_of_one_length_look_different(draw, names):
    if not fonts.east_asian_font("".join(names)):
        give_up("A font for Chinese, Japanese and Korean")
    assert (draw(names[0]) != draw(names[1])).any()


def test_other_text_needs_no_search_for_fonts_and_a_broken_font_is_passed_over(
    tmp_path, monkeypatch
):
    (broken := tmp_path / "broken.ttf").write_bytes(b"no font")
    monkeypatch.setattr(fonts, "_large_system_fonts", lambda: 1 / 0)
    assert fonts.east_asian_font("Straße лодка \N{HELICOPTER}") is None
    monkeypatch.setattr(fonts, "_large_system_fonts", lambda: [str(broken)])
    assert (captioned("\N{BOPOMOFO LETTER B} gate") != 90).any()
