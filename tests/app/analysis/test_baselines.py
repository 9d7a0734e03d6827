import numpy as np
import pytest

from app.analysis.surveys.baselines import Baselines
from tests.support.oblique import Scene
from tests.support.surveys import SIZE, lawnmower


def measured_px_per_m(scene):
    """For each still, from exact links to the two before it."""
    baselines, to_stills = Baselines(), [scene.camera(t)[:, [0, 1, 3]] for t in range(10)]
    return [
        baselines.px_per_m(
            still,
            SIZE,
            scene.told_pose(still)[0],
            {other: to_still @ np.linalg.inv(to_stills[other]) for other in range(still)[-2:]},
        )
        for still, to_still in enumerate(to_stills)
    ]


def test_the_scale_follows_from_the_distance_flown_and_from_nothing_less():
    level = measured_px_per_m(Scene(lawnmower(1, 10, step_m=11), size=SIZE))
    assert np.isnan(level[:3]).all()
    assert level[-1] == pytest.approx(24 * 1.25 * SIZE[0] / 43.27 / 40, rel=0.01)
    tilted, hovering = lawnmower(1, 10, step_m=11, pitch=-45), lawnmower(1, 10, step_m=1)
    for route in (tilted, hovering):
        assert np.isnan(measured_px_per_m(Scene(route, size=SIZE))).all()
