import itertools

import torch


def test_frames_are_read_once_where_a_runtime_has_made_tiny_numbers_zero(review):
    torch.set_flush_denormal(True)
    try:
        frames = list(itertools.islice(review.examination.frames(0, 0.001), 3))
    finally:
        torch.set_flush_denormal(False)
    assert [frame.time_s for frame in frames] == [0]
