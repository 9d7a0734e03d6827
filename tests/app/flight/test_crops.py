import numpy as np
import pytest

from app.flight.store.pictures import crop_of, decode_jpeg


@pytest.mark.parametrize("corner", [(0, 0), (150, 90), (308, 188), (150, 188)])
def test_an_object_is_in_the_middle_of_its_crop_even_at_the_pictures_edge(corner):
    (left, top), pixels = corner, np.full((200, 320, 3), 90, np.uint8)
    pixels[top : top + 12, left : left + 12] = 255, 0, 0
    crop = decode_jpeg(crop_of(pixels, np.float32([left, top, left + 12, top + 12])))
    is_red = (crop[..., 0] > 200) & (crop[..., 1] < 60)
    assert np.argwhere(is_red).mean(axis=0) == pytest.approx((80, 80), abs=3)
