import itertools

import cv2
import numpy as np
import pytest

from app.export.colours import class_rgb
from app.ui.theme import class_colour
from app.ui.widgets.video_view import VideoView
from app.ui.widgets.viewport import Viewport
from tests.support.footage import detections


def rendered(qtbot, pixels, boxes):
    view = VideoView()
    qtbot.addWidget(view)
    view.resize(640, 360)
    view.show_picture(pixels, boxes, ["person"])
    image = view.grab().toImage()
    return np.array(image.constBits()).reshape(360, 640, 4)[..., 2::-1]


def in_class_colour(picture):
    return (picture == class_colour(0, ["person"]).getRgb()[:3]).all(axis=2)


def test_a_ten_pixel_object_in_4k_is_ringed_and_not_covered(qtbot):
    pixels = np.full((2160, 3840, 3), 90, np.uint8)
    picture = rendered(qtbot, pixels, detections(((1195, 595, 1205, 605), 0, 0.9)))
    rows, columns = np.nonzero(in_class_colour(picture))
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (194, 94, 206, 106)
    assert (picture[97:104, 197:204] == 90).all()


def test_names_never_cover_a_neighbour(qtbot):
    pixels = np.full((360, 640, 3), 90, np.uint8)
    below, above = ((100, 100, 160, 150), 0, 0.9), ((100, 40, 160, 95), 0, 0.8)
    assert in_class_colour(rendered(qtbot, pixels, detections(below)))[85:92, 105:150].any()
    assert (rendered(qtbot, pixels, detections(below, above))[85:92, 105:150] == 90).all()


def test_zoom_holds_the_point_under_the_pointer_and_pan_stays_on_the_picture():
    viewport = Viewport()
    viewport.resize((1920, 1080), (960, 540))
    viewport.zoom_by(4, (100, 400))
    assert viewport.to_widget(np.array([200, 800, 210, 810])) == pytest.approx([100, 400, 120, 420])
    viewport.pan((9999, 9999))
    assert viewport.origin == pytest.approx([0, 0])


def test_zoom_holds_the_point_in_a_widget_of_another_shape():
    viewport = Viewport()
    viewport.resize((4000, 2250), (600, 490))
    held = viewport.to_picture((550, 100))
    for _ in range(5):
        viewport.zoom_by(1.4, (550, 100))
        viewport.resize((4000, 2250), (600, 490))
        assert viewport.to_picture((550, 100)) == pytest.approx(held)
    viewport.zoom_by(0.01, (20, 20))
    assert viewport.in_view == pytest.approx([0, 0, 4000, 2250])
    assert viewport.origin == pytest.approx([0, 76.25])


@pytest.mark.parametrize(
    "eye",
    [  # Machado, Oliveira and Fernandes (2009), for linear RGB
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
    ],
    ids=["protanopia", "deuteranopia", "tritanopia"],
)
def test_eight_classes_stay_apart_for_colour_blind_eyes(eye):
    colours = np.array([class_rgb(class_id, "abcdefgh") for class_id in range(8)])
    linear = ((colours / 255 + 0.055) / 1.055) ** 2.4
    seen = (linear @ np.transpose(eye)).clip(0, 1).astype(np.float32)
    lab = cv2.cvtColor(seen[None], cv2.COLOR_LRGB2Lab)[0]
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2)) > 18


def test_a_common_class_keeps_its_colour_with_any_model_and_a_new_one_takes_another():
    def colours(*classes):
        return {name: class_rgb(class_id, classes) for class_id, name in enumerate(classes)}

    usual = colours("person", "car", "truck", "bus", "bike", "forklift")
    assert colours("car", "truck", "bus", "forklift").items() <= usual.items()
    twins = colours("Pedestrians", "people")
    assert twins["Pedestrians"] == usual["person"] != twins["people"]
