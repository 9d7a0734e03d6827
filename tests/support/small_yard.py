"""One row of bays on two days, small enough for a test, with one case of each kind of change."""

from dataclasses import replace

import numpy as np

from app.simulation import town
from tests.support.two_days import Day
from tests.support.yards import Ground, Light, Part, Thing, slab

PX_PER_M = 10
_WHITE, _RED, _BLUE, _YELLOW = (232, 232, 230), (176, 36, 36), (40, 76, 156), (226, 182, 44)
STAYS, LEAVES, ARRIVES, REPLACED, MISSED, ONLY_BEFORE, ONLY_AFTER = -5.2, -2.6, 0, 2.6, 5.2, -26, 26
"""How far east each bay is. The second day's boxes never have the car in MISSED."""


def small_days(seed=0, *, stills=True):
    """The second day is darker and bluer, flown higher and at another heading."""
    rng = np.random.default_rng(seed)
    picture = town.weathered(np.full((100 * PX_PER_M,) * 2 + (3,), 110, np.uint8), rng)
    both = {STAYS: _car(STAYS, _WHITE), MISSED: _car(MISSED, _YELLOW)}
    first = {LEAVES: _WHITE, REPLACED: _RED, ONLY_BEFORE: _BLUE}
    second = {ARRIVES: _WHITE, REPLACED: _BLUE, ONLY_AFTER: _RED}
    driver = replace(_car(-12, _BLUE), middle=-12 - 6j, facing=1, speed_m_s=4)
    lights = Light(1, 0.4, np.ones(3), 1), Light(1j, 0.1, np.array([0.7, 0.75, 0.85]), 1.1)
    routes = (
        [(0, -14, 0, 24, 0, -90), (5, 1, 0, 24, 0, -90)],
        [(0, 16, 0, 27, 170, -90), (5, 1, 0, 27, 170, -90)],
    )
    days = []
    for number, colours in enumerate((first, second)):
        bays = both | {east_m: _car(east_m, colour) for east_m, colour in colours.items()}
        shade, others = np.zeros(picture.shape[:2], np.float32), [driver] * (1 - number)
        ground = Ground(picture, PX_PER_M, shade, lights[number], bays, others)
        days.append(Day(routes[number], size=(384, 216), ground=ground, number=number, seed=seed))
        days[-1].stills, days[-1].telemetry, days[-1].is_sloppy = stills, False, False
        days[-1].withheld = [both[MISSED]] * number
    return days


def _car(east_m, colour):
    parts = [
        Part(slab(-2.2, 2.2, 0.9), 0.9, colour),
        Part(slab(-1.5, 1.1, 0.78), 1.2, (28, 36, 48)),
        Part(slab(-0.9, 0.4, 0.66), 1.4, colour),
    ]
    return Thing(parts, complex(east_m, 1), 1j)
