import cv2
import numpy as np
import pytest

from detector.resizing import resized


@pytest.mark.parametrize("shape", [(720, 1280), (721, 1283), (1080, 1922)])
@pytest.mark.parametrize("scale", [1 / 9, 1 / 3, 0.5, 0.7, 1, 1.5])
def test_a_spot_keeps_its_place(shape, scale):
    picture = np.zeros((*shape, 3), np.uint8)
    cv2.circle(picture, (1100, 600), 40, (255, 255, 255), -1)
    size = [round(side * scale) for side in shape[::-1]]
    small = resized(picture, size)
    assert small.shape == (*size[::-1], 3)
    moments = cv2.moments(small[..., 0])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert centre * shape[::-1] / size == pytest.approx((1100.5, 600.5), abs=0.3)


def test_fine_stripes_turn_grey_and_do_not_alias():
    stripes = np.zeros((720, 1280, 3), np.uint8)
    stripes[:, ::2] = 200
    assert np.abs(resized(stripes, (427, 240)).astype(int) - 100).max() <= 1
