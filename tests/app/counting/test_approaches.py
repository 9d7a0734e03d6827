"""The arms of a junction are found from paths, as a tracker gives them."""

import numpy as np
import pytest

from app.counting.approaches import find_arms
from app.counting.lines_and_zones import LineOrZone

SIZE, LENGTH_PX = (1920, 1080), 50
MIDDLE = np.array([900, 560])


def way_out(degrees):
    return np.array([np.sin(np.radians(degrees)), -np.cos(np.radians(degrees))])


def route(entry, exit_, lane, *, roundabout):
    """In vehicle lengths from the middle, driving on the right."""
    ends = [
        distance * way_out(arm) + side * lane * way_out(arm + 90)
        for arm, side, distance in ((entry, -1, 25), (entry, -1, 4), (exit_, 1, 4), (exit_, 1, 25))
    ]
    share = np.linspace(0, 1, 40)[:, None]
    if roundabout:
        angles = np.linspace(entry - 25, entry - (entry - exit_) % 360 + 25, 40)
        turn = 3 * way_out(angles).T
    else:
        inner = ends[1] - 2.2 * way_out(entry), ends[2] - 2.2 * way_out(exit_)
        weights = (
            (1 - share) ** 3,
            3 * share * (1 - share) ** 2,
            3 * share**2 * (1 - share),
            share**3,
        )
        turn = sum(w * p for w, p in zip(weights, (ends[1], *inner, ends[2]), strict=True))
    queue = np.repeat([ends[1]], 80, axis=0)
    return np.vstack([np.linspace(*ends[:2], 60), queue, turn, np.linspace(*ends[2:], 60)])


def traffic(arms, seed, *, roundabout=False, count=50, median=0.0, weights=None):
    """Returns whole paths, and what a tracker makes of them: a third broken, and parked cars."""
    random, whole, seen = np.random.default_rng(seed), [], []
    chances = np.divide(weights, sum(weights)) if weights else None
    for _ in range(count):
        entry, exit_ = random.choice(arms, 2, replace=False, p=chances)
        lane = median / 2 + random.choice([0.4, 1.15])
        path = MIDDLE + LENGTH_PX * route(entry, exit_, lane, roundabout=roundabout)
        path = path[np.all((path > 0) & (path < SIZE), axis=1)]
        whole.append((entry, exit_, path))
        noisy = path + random.normal(0, 1.5, path.shape)
        seen += np.split(noisy, [random.integers(2, len(path) - 2)] * (random.random() < 1 / 3))
    parked = [random.uniform(0, SIZE) + random.normal(0, 2, (30, 2)) for _ in range(40)]
    return whole, seen + parked


def crossed(line, path):
    """Returns 1 for a path that goes forwards over the line, -1 for backwards, and else 0."""
    sides = np.sign(line.depth(path))
    return int(np.diff(sides)[line.spans(path[1:])].sum() / 2)


@pytest.mark.parametrize(
    ("arms", "options"),
    [
        ((0, 90, 180, 270), {}),
        ((25, 115, 205, 295), {"median": 2}),
        ((10, 70, 190, 250), {}),
        ((90, 180, 270), {"weights": (30, 1, 30), "count": 120}),
        ((0, 72, 144, 216, 288), {}),
        ((0, 90, 180, 270), {"roundabout": True}),
        ((0, 120, 240), {"roundabout": True}),
        ((80, 260), {}),
        ((0, 90, 180, 270), {"count": 12}),
    ],
)
def test_every_vehicle_comes_in_over_its_own_arm_and_leaves_over_another(arms, options):
    whole, seen = traffic(arms, 1, **options)
    found = find_arms(seen, LENGTH_PX, SIZE)
    assert len(found) == len(arms)
    lines = {
        arm: LineOrZone("", 0, tuple(max(found, key=lambda e: e.outward @ way_out(arm)).ends))
        for arm in arms
    }
    for entry, exit_, path in whole:
        wanted = dict.fromkeys(arms, 0) | {entry: 1, exit_: -1}
        assert {arm: crossed(line, path) for arm, line in lines.items()} == wanted


def test_parked_cars_alone_show_no_road():
    assert find_arms(traffic((0, 180), 1, count=0)[1], LENGTH_PX, SIZE) == []
