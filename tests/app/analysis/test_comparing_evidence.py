import numpy as np
import pytest

from app.analysis.comparing.evidence import recalibrated
from app.analysis.comparing.viewpoints import view_difference
from tests.support.oblique import Scene


def test_poor_matches_are_forgiven_only_if_most_pairs_agree_in_colour():
    log_odds = np.array([-1.0, -2, -1, 0, -3, -2, -9, -2])
    mostly = np.array([1, 1, 1, 1, 1, 1, 1, 0], bool)
    assert (recalibrated(log_odds, mostly) > 0).tolist() == [True] * 6 + [False] * 2

    by_chance = np.r_[mostly, np.zeros(12, bool)]
    assert recalibrated(np.resize(log_odds, 20), by_chance).max() == 0


@pytest.mark.parametrize(("east_m", "pitch_deg"), [(0, -90), (25, -90), (25, -70)])
def test_the_view_difference_is_the_shift_of_a_roof_in_its_heights(east_m, pitch_deg):
    scene = Scene([(0, 0, -10, 50, 0, pitch_deg), (1, east_m, -10, 50, 90, -90)])
    first, second = (scene.camera(time_s)[:, [0, 1, 3]] for time_s in (0, 1))
    (point,) = scene.pixels_of(0, [(5, 0)])
    found = view_difference(second @ np.linalg.inv(first), scene.size, scene.size, point)
    assert found == pytest.approx(east_m / 50, abs=0.08)
