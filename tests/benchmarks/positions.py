"""How far positions are from the truth, how often their radii hold it, and what they do for counts.

python -m tests.benchmarks.positions DATA [real] [model] [oblique] [hover] [lenses] [counting]
    [surveys] [hour]
"""

import json
import re
import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from rasterio.warp import transform

from app.flight.geolocation.loose_stills import StillView
from app.flight.ingest.camera_setup import set_up
from app.flight.ingest.detection_sources import file_detections, model_detections
from app.flight.review.review import Review
from app.flight.store.examination import Findings
from app.flight.store.flight import Flight
from app.home.model_library import find_model
from app.operations.telemetry import attach_files
from app.system.threads.progress import Progress
from detector.boxes import ious
from tests.support.flights import fail, make_flight
from tests.support.lenses import (
    MAVIC_3E,
    PHANTOM_4_RTK,
    seen_spots,
    still_errors_m,
    write_distorted_still,
)
from tests.support.oblique import (
    PLACES,
    USUAL_BIAS,
    Scene,
    doubles_and_mixes,
    errors_and_radii,
    swap_telemetry,
)

VANS = {
    "DJI_0010.JPG": [(2697, 1048), (3060, 1098)],
    "DJI_0012.JPG": [(1748, 588), (2093, 641)],
}


def distance_m(first, second):
    plane = "+proj=aeqd +lat_0={} +lon_0={} +datum=WGS84".format(*first)
    return float(np.hypot(*np.ravel(transform("EPSG:4326", plane, [second[1]], [second[0]]))))


def show(name, errors_m, radii_m):
    print(
        f"{name:44} {len(errors_m):4} placed, median error {np.median(errors_m):5.2f} m, "
        f"median radius {np.median(radii_m):5.1f} m, {np.mean(errors_m <= radii_m):.1%} inside",
        flush=True,
    )


def flyover_errors(data, folder):
    """A sighting is of the vehicle whose true box its clearest view overlaps."""
    truth = json.loads((data / "flyover/revisit.truth.json").read_text())["vehicles"]
    truth = {each["id"]: (each["lat"], each["lon"]) for each in truth}
    rows, found = np.loadtxt(data / "flyover/revisit.gt.txt", delimiter=","), []
    moving = 0
    with Review(folder) as review:
        for row in np.flatnonzero(review.counted):
            anchor, position = review.sightings.anchor(row), review.position(row)
            true = rows[rows[:, 0] == round(anchor.time_s * 15) + 1]
            xyxy = np.hstack([true[:, 2:4], true[:, 2:4] + true[:, 4:6]])
            overlaps = ious(np.array([anchor.xyxy]), xyxy)[0]
            vehicle = anchor.class_name not in ("person", "bike")
            if vehicle and position.error_m and overlaps.max(initial=0) > 0.3:
                moving += position.moving
                where = truth[true[overlaps.argmax(), 1]]
                found.append((distance_m(where, (position.lat, position.lon)), position.error_m))
        print("  counted:", review.totals(), "joined by position:", len(review.positions.joins))
        print("  parked vehicles marked as moving:", moving)
    return np.transpose(found)


def van_gaps_m(data):
    spots = []
    for name, centres in VANS.items():
        xyxy = np.tile(centres, 2) + np.array([-120, -50, 120, 50])
        positions = StillView(data / "stills" / name, (4000, 2250)).positions(xyxy)
        spots.append([(each.lat, each.lon) for each in positions])
    return [distance_m(*pair) for pair in zip(*spots, strict=True)]


def real(data, scratch):
    video, detection_source = (
        data / "flyover/revisit.mp4",
        file_detections(data / "flyover/revisit.det.txt", 0.1),
    )
    show(
        "Flyover, noisy boxes",
        *flyover_errors(data, make_flight(scratch / "a", [video], detection_source)),
    )
    bare = re.sub(r"\[(gb_yaw|focal_len).*?\]", "", video.with_suffix(".SRT").read_text())
    (scratch / "revisit.srt").write_text(bare)
    make_flight(scratch / "b", [Path(shutil.copy(video, scratch))], detection_source)
    with Flight(scratch / "b") as flight:
        set_up(flight, straight_down=True)
    show("Flyover, no angles or lens, straight down", *flyover_errors(data, scratch / "b"))
    print("Each van's two positions are apart by", np.round(van_gaps_m(data), 2), "m")
    view = StillView(data / "stills/H20N_DJI_0006_R.JPG", (640, 512))
    (middle,) = view.positions(np.array([[310, 246, 330, 266]]))
    error_m = distance_m((22.5960255, 114.0066452), (middle.lat, middle.lon))
    print(f"H20N still against its laser rangefinder: {error_m:.2f} m, radius {middle.error_m} m")


def model(data, scratch):
    detection_source = model_detections(find_model("starter"), "cpu", 0.1, print)
    folder = make_flight(scratch / "model", [data / "flyover/revisit.mp4"], detection_source)
    show("Flyover, starter model", *flyover_errors(data, folder))


def flown(scratch, route):
    """Two examined flights in each of the PLACES. Returns a function that gives them telemetry with
    other errors, which it makes from five standard normal numbers, and shows the result."""
    flights = []
    for seed, origin in enumerate([*PLACES.values()] * 2):
        scene = Scene(route, origin, (640, 360), seed=seed)
        flights.append((scene, scene.fly(scratch / str(seed), errs=True)))

    def measure(name, bias, log=None, told_35mm=24):
        found = []
        for scene, flight in flights:
            errors = bias(np.random.default_rng(scene.seed).normal(size=5))
            told = replace(scene, bias=errors, focal_35mm=told_35mm)
            swap_telemetry(flight, told.write_srt(scratch / "told.srt", gimbal=not log))
            if log:
                attach_files(flight, [told.write_log(scratch / "log.csv", **log)], fail, Progress())
            with Review(flight) as review:
                found.append(errors_and_radii(scene, review))
        show(name, *np.hstack(found))

    return measure


def usual(normal):
    return USUAL_BIAS * normal


def yaw_off(degrees):
    """To either side, in place of the usual error of the yaw."""
    return lambda normal: np.where([0, 0, 0, 1, 0], degrees * np.sign(normal), usual(normal))


def oblique(data, scratch):
    """Each flight turns through north."""
    route = [(0, -10, -70, 50, -30), (4, -25, -40, 50, -30), (8, -20, -15, 60, 40)]
    route += [(12, 10, 10, 60, 40)]
    for pitch in (-90, -25, -45):
        measure = flown(scratch / str(pitch), [(*each, pitch) for each in route])
        measure(f"{-pitch} degrees down, usual errors", usual)
    measure("45 degrees down, exact telemetry", lambda normal: 0 * normal)
    measure(
        "45, ground 15 m higher than thought",
        lambda normal: np.add(usual(normal), (0, 0, 15, 0, 0)),
    )
    measure("45, a lens a third longer than the picture's", usual, told_35mm=32)
    for degrees in (5, 10, 25, 50):
        measure(f"45, yaw {degrees} degrees off", yaw_off(degrees))
    astray = {"late_s": 3603, "gimbal_astray_deg": 170}
    measure("45, from a log with a false gimbal heading", usual, astray)


def hover(data, scratch):
    """Its telemetry has no compass."""
    measure = flown(scratch / "hover", [(0, 0, -50, 50, 0, -45), (4, 0, -50, 50, 20, -45)])
    for degrees in (5, 25, 50):
        measure(f"Hovering, yaw {degrees} degrees off", yaw_off(degrees))


def lenses(data, scratch):
    """The tags are exact, so all of the error is the lens's."""
    for name, lens in (("Mavic 3E", MAVIC_3E), ("Phantom 4 RTK", PHANTOM_4_RTK)):
        for pitch in (-90, -60):
            scene = Scene([(0, 0, 0, 60, 30, pitch)])
            spots_m, pixels = (each[::5] for each in seen_spots(scene, lens))
            for how, flag in (("ignored", 1), ("applied", 0)):
                path = write_distorted_still(scratch / "a.jpg", scene, lens, DewarpFlag=flag)
                errors = still_errors_m(scene, path, spots_m, pixels)
                print(
                    f"{name}, {-pitch} degrees down, lens {how}: median error "
                    f"{np.median(errors):.2f} m, largest {errors.max():.2f} m"
                )


def car_park(seed):
    """A generator, the cars of five colours in its bays, and a bias for the telemetry."""
    rng = np.random.default_rng(seed)
    bays_m = np.mgrid[-60:61:24, -50:51:2.8].reshape(2, -1).T
    return rng, bays_m[rng.random(len(bays_m)) < 0.4], USUAL_BIAS * rng.normal(size=5) / 2


def show_counts(name, flights):
    """Sightings too many, and those that mix two cars, without telemetry and with it."""
    rows = []
    for scene, folder in flights:
        with Review(folder) as review:
            located, count = doubles_and_mixes(scene, review), sum(review.totals().values())
            review.flight.database.rows("DELETE FROM telemetry")
            review.reload()
            rows.append((count, *doubles_and_mixes(scene, review), *located))
    text = "{}: {} sightings; doubles and mixes {}, {} without and {}, {} with"
    print(text.format(name, *np.sum(rows, axis=0)))


def counting(data, scratch):
    loop = [(0, -10, -90, 40, 0, -50), (12, -10, 30, 40, 0, -50), (16, 20, 70, 40, 90, -50)]
    loop += [(22, 80, 60, 40, 180, -50), (28, 90, -10, 40, 270, -50), (40, -30, -10, 40, 270, -50)]
    flights = []
    for seed in range(8):
        _, cars_m, bias = car_park(seed)
        scene = Scene(loop, size=(640, 360), cars_m=cars_m, bias=bias)
        flights.append((scene, scene.fly(scratch / f"loop {seed}", errs=True)))
    show_counts("Tilted loop", flights)


def surveys(data, scratch):
    spots = [(east, north) for east in (-36, 0, 36) for north in range(-45, 46, 18)]
    route = [(3 * i, *spot, 40, 0, -90) for i, spot in enumerate(spots)]
    for name, textured in (("Stills of a town", True), ("Stills of bare ground", False)):
        flights = []
        for seed in range(4):
            rng, cars_m, bias = car_park(seed)
            scene = Scene(route, size=(960, 540), rate=1 / 3, cars_m=cars_m, textured=textured)
            (stills := scratch / f"{name} {seed}").mkdir()
            for time_s in scene.times_s:  # GPS wanders from each still to the next
                wander = rng.normal(0, 0.8, 5) * (1, 1, 0.3, 0.5, 0.3)
                wandered = replace(scene, bias=bias + wander)
                wandered.write_still(stills / f"{time_s:03.0f}.jpg", time_s)
            paths, source = sorted(stills.glob("*.jpg")), scene.detection_source(errs=True)
            flights.append((scene, make_flight(stills / "flight", paths, source)))
        show_counts(name, flights)


def hour(data, scratch):
    """The flyover's rows, repeated for an hour in a flight of their own."""
    detection_source = file_detections(data / "flyover/revisit.det.txt", 0.1)
    with Flight(
        make_flight(scratch / "hour", [data / "flyover/revisit.mp4"], detection_source)
    ) as flight:
        examination = flight.shown_examination()
        frames, tracks, ((source, samples),) = (
            [*examination.frames()],
            examination.tracks(),
            flight.geodata.parts(),
        )
        for lap in range(1, 120):
            again, later = tracks.copy(), []
            for name, step in {"id": 10_000, "first_s": 30, "last_s": 30, "best_s": 30}.items():
                again[name] += lap * step
            for frame in frames:
                boxes = frame.boxes.copy()
                boxes["track"] += lap * 10_000
                later.append(
                    replace(
                        frame,
                        time_s=frame.time_s + 30 * lap,
                        end_s=frame.end_s + 30 * lap,
                        boxes=boxes,
                    )
                )
            examination.save(Findings(later, tracks=again))
        laps = np.tile(samples, 120)
        laps["time_s"] += np.repeat(30 * np.arange(120), len(samples))
        flight.database.rows("DELETE FROM telemetry")
        flight.geodata.add([(source, laps)])
    for name in ("Working out an hour's positions", "Opening it again"):
        began_s = time.process_time()
        with Review(scratch / "hour") as review:
            review.position(0)
        print(
            f"{name}: {time.process_time() - began_s:.1f} s, {len(review.sightings.tracks)} tracks"
        )


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (real, model, oblique, hover, lenses, counting, surveys, hour)
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[2:] or parts:
            parts[name](Path(sys.argv[1]), Path(scratch))
