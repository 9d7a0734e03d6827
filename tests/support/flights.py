"""Small flights with known contents, examined without a model."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.ingest.importing import import_flight
from app.flight.ingest.recordings import read_recordings
from app.flight.store.examination import Method
from app.flight.store.flight import Flight
from app.operations.examining import examine
from app.simulation.flight import Camera, SimulatedFlight
from app.simulation.traffic import CLASSES, Actor
from app.system.threads.progress import Progress
from detector.boxes import Detections

RATE, SIZE = 10, (480, 272)
STARTED = "2026-06-01T10:14:57Z"
WEST = LineOrZone("west", 0, ((210, 80), (210, 170)))
EAST = LineOrZone("east", 0, ((285, 80), (285, 170)))
CAR_PARK = LineOrZone("car park", 0, ((320, 175), (420, 175), (420, 220), (320, 220)))


def fail(problem):
    raise AssertionError(problem)


def write_timed_video(path, pictures, times_s, codec="libx264", pix_fmt="yuv420p", **settings):
    """With B-frames and long groups of pictures, as cameras write."""
    with av.open(str(path), "w", container_options=settings.get("container", {})) as output:
        options = {"preset": "veryfast", "crf": "16", "g": "12", "bf": "2"}
        by_codec = {
            "libx264": options | {"sc_threshold": "0"},
            "libx265": options | {"x265-params": "log-level=none"},
        }
        stream = output.add_stream(codec, 30, by_codec.get(codec, {}))
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt, stream.codec_context.time_base = pix_fmt, Fraction(1, 3000)
        if settings.get("rotation"):
            stream.set_display_rotation(settings["rotation"])
        if settings.get("created"):
            output.metadata["creation_time"] = settings["created"]
        output.metadata["location"] = "+47.0+008.0/"
        sound = settings.get("sound")
        audio = None if sound is None else output.add_stream("aac", 44_100, layout="mono")
        for pixels, time_s in zip(pictures, times_s, strict=True):
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
            frame.pts, frame.time_base = round(time_s * 3000), Fraction(1, 3000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
        if audio:
            frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts = 44_100, 0
            output.mux(audio.encode(frame) + audio.encode())
    return path


def numbered_pictures(count, size=(128, 64)):
    """Each shows its own number in binary."""
    bits = (np.arange(count)[:, None] >> np.arange(8)) & 1
    stripes = np.repeat(bits * 200 + 30, size[0] // 8, axis=1).astype(np.uint8)
    return [np.tile(row[None, :, None], (size[1], 1, 3)) for row in stripes]


def number_on(pixels):
    row = pixels[pixels.shape[0] * 7 // 8, pixels.shape[1] // 16 :: pixels.shape[1] // 8, 1]
    return int((row > 128) @ (1 << np.arange(8)))


def junction():
    """Six seconds over a crossroads while the drone drifts and turns by a third of a radian.

    Two cars are parked, and a person stands. A car and a bus drive east through the crossing, at
    2 s and 4 s, and a car drives west at 3.5 s.
    """
    scene = SimulatedFlight(3, SIZE, lambda t: Camera(40 + t, 42 - t / 2, t / 18, 64))
    car = Actor("car", (176, 36, 36), (4.4, 1.9), (0, 0), 0, 0)
    scene.actors = [
        replace(car, start_m=(54, 50)),
        replace(car, start_m=(60, 50), colour=(232, 232, 230)),
        replace(car, start_m=(24, 42.5), speed_m_s=8, colour=(40, 76, 156)),
        replace(car, kind="bus", size_m=(11, 2.6), start_m=(8, 42.5), speed_m_s=8),
        replace(car, start_m=(68, 37.5), heading_rad=np.pi, speed_m_s=8, colour=(226, 182, 44)),
        replace(car, kind="person", size_m=(1.6, 2), start_m=(30, 33)),
    ]
    return [scene.frame_at(number / RATE) for number in range(6 * RATE)]


def true_detections(frames, name="truth", change=lambda found, number: found):
    """Cars score 0.9, the person 0.7 and the bus 0.5."""

    def find(pixels, number, lowest_score, scale):
        truth = frames[number - 1].truth
        scores = np.array([0.7, 0.9, 0.9, 0.5], np.float32)[truth.class_ids]
        return change(Detections(truth.xyxy, truth.class_ids, scores), number)

    method = Method(name=name, weights=name, classes=CLASSES, threshold=0.3, lowest_score=0.1)
    return DetectionSource(method, find)


def make_flight(folder, paths, detection_source=None):
    import_flight(folder, read_recordings(paths, fail))
    if detection_source:
        examine_with(folder, detection_source)
    return folder


def examine_with(folder, detection_source, progress=None, notify=fail, **options):
    with Flight(folder) as flight:
        examine(flight, detection_source, progress or Progress(), notify, **options)


def rows_of(review, class_name):
    sightings = review.sightings
    return [row for row in range(len(sightings.records)) if sightings.class_name(row) == class_name]
