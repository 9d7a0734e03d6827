"""How often an object is counted twice, on simulated routes.

python -m tests.benchmarks.counting
"""

from dataclasses import astuple, fields

import numpy as np

from tests.support.counting import ROUTES, Outcome, fly

CONDITIONS = {
    "8 m/s, 10 fps": {"seed": 11},
    "18 m/s, 10 fps": {"seed": 12, "speed": 18},
    "6 m/s, 4 fps": {"seed": 13, "speed": 6, "rate": 4},
    "25 m/s, 25 fps, traffic at 20 m/s": {"seed": 14, "speed": 25, "rate": 25, "traffic": 2.5},
    "12 m/s, tilted, traffic at 3 m/s": {"seed": 15, "speed": 12, "traffic": 0.4, "tilt": True},
}

if __name__ == "__main__":
    print(f"Over {', '.join(ROUTES)}:", *(field.name for field in fields(Outcome)))
    for name, settings in CONDITIONS.items():
        outcomes = [astuple(fly(waypoints, **settings)) for waypoints in ROUTES.values()]
        print(f"{name:36}", np.sum(outcomes, axis=0), "twice by route", [o[1] for o in outcomes])
