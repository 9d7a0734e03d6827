"""Routes over the simulated town. A publisher's process imports this, so it imports little."""

import math

from app.simulation.flight import Camera
from app.simulation.publisher import LOOP_S

SWAY_S = 2
SPEED_M_S, LEG_S = 5.0, 6.0
_TURN_S = LOOP_S / 2 - LEG_S


def search_route(time_s):
    """Two legs at 5 m/s, 67 m up, with a half turn after each. It repeats with the video."""
    half, into_s = divmod(time_s, LOOP_S / 2)
    turned = math.pi * max(into_s - LEG_S, 0) / _TURN_S
    radius_m = SPEED_M_S * _TURN_S / math.pi
    along_m = SPEED_M_S * (min(into_s, LEG_S) - LEG_S / 2) + radius_m * math.sin(turned)
    point_m = 70 + 50j + complex(along_m, -radius_m * math.cos(turned)) * (-1) ** half
    return Camera(point_m.real, point_m.imag, math.pi / 2 + math.pi * half + turned, 96)


def swaying_route(time_s):
    """To and fro over a car park at up to 9 m/s, so that a short video can repeat."""
    return Camera(70 + 3 * math.sin(2 * math.pi * time_s / SWAY_S), 50, 0.7, 96)
