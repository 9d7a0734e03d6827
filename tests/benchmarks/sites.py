"""Offers, lines and stock over simulated visits, each with its own light, route, height and GPS.

python -m tests.benchmarks.sites [FIRST_SEED END_SEED]

Seeds under 6 were used to develop it.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from app.flight.review.review import Review
from app.operations import sites
from app.operations.site_stock import take_stock
from app.system.threads.progress import Progress
from tests.support.visits import GATE_M, Visit, route, stocked

ZONE_M = [(-122, -102), (-38, -102), (-38, -81), (-122, -81)]


def visit(rng, day, from_x, to_x, *, stills, town_m=0, pitch=-90):
    """It flies along the rows, looking any way, and sees all of their width."""
    yaw, height = rng.uniform(0, 360) if pitch == -90 else 0, rng.uniform(42, 65)
    y = -92 + rng.uniform(-3, 3) - height / np.tan(np.radians(-pitch)) + town_m
    stops = (from_x + town_m, y, yaw), (to_x + town_m, y, yaw)
    return Visit(
        route(*stops, height=height, pitch=pitch, speed=20),
        size=(640, 400),
        rate=1.2 if stills else 4,
        cars_m=stocked([rng.bit_generator.seed_seq.entropy, int(day)]) + town_m,
        bias=rng.normal(0, (3, 3, 1.5, 3, 1)),
        day=day,
    )


def try_site(seed, folder):
    rng = np.random.default_rng(seed)
    os.environ["SKYTALLY_HOME"] = str(folder / "home")
    plans = {
        "first": (0, -130, -25, {"stills": seed % 2}),
        "west": (1 + 4 * seed, -130, -80, {"stills": True}),
        "east": (1.01 + 4 * seed, -25, -85, {"stills": False}),
        "no gps": (2 + 4 * seed, -130, -25, {"stills": not seed % 2, "pitch": -60}),
        "twin": (3 + 4 * seed, -130, -60, {"stills": True, "town_m": 160}),
    }
    site, truth = sites.create_site("Yard"), {}
    for name, (day, from_x, to_x, options) in plans.items():
        scene = visit(rng, day, from_x, to_x, **options)
        has_gps = name not in ("no gps", "twin")
        flight = scene.fly(folder / name, stills=options["stills"], srt=has_gps)
        if name == "first":
            with Review(flight) as review:
                review.edit(scene.shape("Gate", GATE_M, 0))
            sites.add_flights(site.id, [flight], Progress())
            scene.draw_on_map(site, flight, "Rows", ZONE_M)
        else:
            started_s = time.process_time()
            if offer := sites.offer_site(flight, Progress()):
                sites.add_flights(site.id, [flight], Progress())
            print(
                f"  {name}: {offer and offer.by} in {time.process_time() - started_s:.1f} s", end=""
            )
            if offer and name != "east":
                error_m = np.linalg.norm(scene.corners_m(flight, "Gate") - GATE_M, axis=1).max()
                print(f", line {error_m:.2f} m out", end="")
            print()
        truth[int(day)] = scene.cars_in(ZONE_M)
    for stock, cars in zip(take_stock(site.id, Progress()).stocks, truth.values(), strict=False):
        print(f"  stock {stock.total} of {cars} {', '.join(stock.remarks)}")


if __name__ == "__main__":
    for each in range(*map(int, sys.argv[1:] or (6, 12))):
        print(f"seed {each}")
        with tempfile.TemporaryDirectory() as scratch:
            try_site(each, Path(scratch))
