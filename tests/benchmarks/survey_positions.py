"""Whether positions from stills hold, when their tags are wrong.

python -m tests.benchmarks.survey_positions DATA [brighton] [simulated]
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np

from app.flight.geolocation.loose_stills import LooseStills, StillView
from detector.images import read_picture
from tests.benchmarks.positions import distance_m, show
from tests.support.surveys import Survey, lawnmower

BRIGHTON_CARS = {
    "black saloon": {26: (3893, 1555), 27: (3860, 775), 28: (3848, 99), 31: (2610, 505)},
    "silver saloon": {
        26: (3880, 1747), 27: (3823, 964), 28: (3800, 274), 31: (2537, 683), 32: (2462, 1480)
    },
    "white saloon": {
        26: (3970, 1908), 27: (3939, 1128), 28: (3925, 443), 31: (2695, 869), 32: (2629, 1686)
    },
    "red saloon": {33: (3138, 285), 34: (3082, 1030), 35: (3052, 1825)},
    "black hatchback": {33: (3090, 513), 34: (3048, 1269), 35: (3024, 2065)},
    "grey saloon": {33: (3051, 699), 34: (3012, 1458), 35: (2995, 2225)},
    "under the tree": {24: (3172, 204), 35: (1822, 155)},
}  # fmt: skip
"""The middle of what shows of each parked car, by the still's number. Model-labelled."""


def brighton(data):
    """Two positions agree if their circles overlap."""
    views, stills = {}, LooseStills()
    for path in sorted((data / "surveys/brighton").glob("DJI_*.JPG")):
        picture = read_picture(path)
        views[int(path.stem[4:])] = view = StillView(path, picture.shape[1::-1])
        stills.add(view, picture)
    print("Each still alone")
    show_agreement(views)
    began_s = time.process_time()
    print("All together.", *stills.check_headings())
    print(f"  {(time.process_time() - began_s) / len(views):.2f} s a still")
    show_agreement(views)


def show_agreement(views):
    for name, centres in BRIGHTON_CARS.items():
        positions = [
            views[number].positions(np.tile(centre, 2) + np.array([[-130, -65, 130, 65]]))[0]
            for number, centre in centres.items()
        ]
        pairs = list(itertools.combinations(positions, 2))
        gaps_m = np.array([distance_m((a.lat, a.lon), (b.lat, b.lon)) for a, b in pairs])
        agree = gaps_m <= [a.error_m + b.error_m for a, b in pairs]
        radii_m = [each.error_m for each in positions]
        print(
            f"  {name:16} up to {gaps_m.max():4.1f} m apart, radii {min(radii_m):4.1f} to "
            f"{max(radii_m):4.1f} m, {agree.sum()} of {len(pairs)} pairs agree"
        )


def simulated(data):
    def surveys(name, route, wrong=slice(0), field="yaw_deg", error=None, **options):
        found = []
        for seed in range(20):
            survey = Survey(route, seed, **options)
            angle_deg = np.random.default_rng(seed).uniform(-180, 180)
            survey.poses[field][wrong] += angle_deg if error is None else error
            found.append(survey.errors_and_radii(survey.checked_poses()))
        show(name, *np.hstack(found))

    everywhere = slice(None)
    surveys("Usual errors", lawnmower())
    surveys("One strip's heading off by any angle", lawnmower(), slice(6, 12))
    surveys("Every heading off", lawnmower(), everywhere)
    surveys("The same, in one line", lawnmower(strips=1), everywhere)
    surveys("The same, in two stills", lawnmower(strips=1, length=2), everywhere)
    surveys("The same, 45 degrees down", lawnmower(pitch=-45), everywhere)
    surveys("The same, with no overlap", lawnmower(step_m=60, side_m=90), everywhere)
    surveys("Ground 15 m higher than thought", lawnmower(), everywhere, "height_m", 15)
    surveys(
        "Tilted 20 degrees, tagged straight down",
        lawnmower(pitch=-70),
        everywhere,
        "pitch_deg",
        -20,
    )
    surveys("One GPS fix 20 m out", lawnmower(), slice(8, 9), "lat", 20 / 111_300)
    for strips in (4, 16):
        survey = Survey(lawnmower(strips, 25))
        began_s = time.process_time()
        survey.checked_poses()
        took_s = time.process_time() - began_s
        print(f"{len(survey.poses)} stills: {survey.matched_pairs} pairs matched, {took_s:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (brighton, simulated)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
