"""Makes the examples of a new format version, from simulated footage. Older ones are never remade.

python -m tests.formats.make_examples tests/formats/version-N
"""

import json
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from unittest import mock

import av
import cv2
import numpy as np
import rasterio
from PIL import Image

from app.cli import main as skytally
from app.counting.lines_and_zones import LineOrZone
from app.flight import library
from app.flight.ingest.attaching import attach_readings
from app.flight.ingest.camera_setup import set_base_map, set_up
from app.flight.ingest.detection_sources import model_detections
from app.flight.labelling.corrections import Corrections
from app.flight.review.review import Review
from app.flight.store.edits import Bookmark, Removal
from app.flight.store.flight import Flight
from app.flight.store.labels import Label
from app.home.layout import change_layout
from app.home.model_import import add_model
from app.home.model_library import find_model, remember_model
from app.home.settings import TakServer, change_settings
from app.live.channel import Listeners
from app.live.feeds.sources import receiver_source
from app.live.run import LiveRun
from app.retraining.promotion import install
from app.retraining.runs import Run
from app.simulation.dataset import write_dataset
from app.simulation.flight import SimulatedFlight
from app.telemetry.files import read_telemetry
from app.telemetry.wgs84 import LatLon
from detector.models.architecture import ARCHITECTURES
from tests.formats.reading import plain, read_everything, tensors_of
from tests.formats.second_day import make_second_day
from tests.support.flights import examine_with, make_flight
from tests.support.foreign_models import one_box, write_onnx
from tests.support.links import KEY, RoughPublisher, Sent, wait_for_port
from tests.support.oblique import STARTED, Scene
from tests.support.rtsp import free_port
from tests.support.waiting import wait_until

SIZE, SURE = (256, 144), 0.4
TINY = "--arch slim --width 0.125 --neck-channels 8 --levels 1 --crop 128 --batch 8 --holdout 0"


def train_tiny_model(scratch):
    write_dataset(scratch / "simulated", range(100, 112), frames_each=4, size=(384, 224))
    yard, data = scratch / "yard.safetensors", str(scratch / "simulated")
    card = ["--licence", "Apache-2.0", "--credit", "Simulated flights", "--limit", "An example"]
    assert not skytally(["train", data, *TINY.split(), *card, "--steps", "500", "--out", str(yard)])


def make_models(out, scratch):
    write_dataset(scratch / "more", range(120, 123), frames_each=2, size=(384, 224))
    assert not skytally(["models", "use", str(scratch / "yard.safetensors")])
    assert not skytally(["retrain", str(scratch / "more"), "--minutes", "0.05", "--steps", "10"])
    (run,) = Run.all()
    run.change(changes=run.read().changes[:1])
    remember_model(install(run))  # whatever the gate said
    run.candidate.unlink()  # the library has the same model
    add_model(write_onnx(scratch / "boats.onnx", one_box("v8")), input_scale=2)
    Image.fromarray(SimulatedFlight(7, SIZE).frame_at(3).pixels).save(out / "picture.jpg")


def make_imported_flight(out, scratch):
    """Two files with a gap between them, and one of everything that a person can add."""
    route = [(0, -12, -30, 40, 0, -60), (8, 4, -24, 40, 10, -60)]
    scene = Scene(route, size=SIZE, rate=4, speeds_m_s={27: 6})
    parts, videos = (scene.times_s[:12], scene.times_s[24:]), []
    (out / "card").mkdir()
    for number, times_s in enumerate(parts, 1):
        began = (STARTED + timedelta(seconds=times_s[0])).isoformat()
        videos.append(scene.write_video(out / f"card/DJI_000{number}.MP4", times_s, created=began))
        scene.write_srt(videos[-1].with_suffix(".SRT"), times_s)
    detection_source = scene.detection_source([*parts[0], *parts[1]])
    folder = make_flight(library.new_folder("Car park"), videos, detection_source)
    for video in videos:
        video.with_suffix(".SRT").unlink()  # the flight has its own copy
    with Flight(folder) as flight:
        log = read_telemetry(scene.write_log(scratch / "log.csv"))
        attach_readings(flight, "log.csv", log, print, offset_s=0.01)
        terrain = write_coarse_terrain(scratch / "terrain.tif", *scene.origin)
        set_up(flight, terrain=str(terrain), take_off=LatLon(*scene.origin), lens_35mm=24)
        set_base_map(flight, scene.write_base_map(scratch / "map.tif"))
        flight.change(name="Car park, Süd", threshold=0.45, hidden=frozenset({"person"}))
    with Review(folder) as review:
        review_by_script(review, *scene.pixels_of(1, scene.cars_at(1.4))[27].round().tolist())
        label_by_script(Corrections(review))
    return scene, folder


def write_coarse_terrain(path, lat, lon):
    corner = rasterio.Affine(0.004, 0, lon - 0.08, 0, -0.002, lat + 0.04)
    grid = {"crs": "EPSG:4326", "transform": corner, "dtype": "float32"}
    with rasterio.open(path, "w", "GTiff", 40, 40, 1, **grid) as raster:
        raster.write(np.broadcast_to(300.0 + np.arange(40), (1, 40, 40)))
    return path


def coarse_jpegs():
    """Or a flight's crops and sketches would be most of the examples' size."""
    encode, quality = cv2.imencode, (cv2.IMWRITE_JPEG_QUALITY, 12)
    return mock.patch("cv2.imencode", lambda kind, pixels, *_: encode(kind, pixels, quality))


def review_by_script(review, x, y):
    """A car drives through that point of the frame at one second."""
    review.decide(0, "confirmed")
    review.decide(1, "dismissed")
    review.decide(2, "confirmed", "van")
    review.write_note(review.sightings.anchor(0), "Door open, 药品 inside")
    review.merge(3, 4)
    review.edit(LineOrZone("gate", 1, ((x, y - 20), (x, y + 20))))
    review.edit(LineOrZone("bays", 1, ((20, 20), (230, 20), (230, 130), (20, 130))))
    review.edit(Bookmark(0.5, "removed"))
    review.edit(Removal(*review.bookmarks))
    review.edit(Bookmark(6.5, "Second pass"))
    review.edit(Bookmark(2, "undone"))
    review.undo()


def label_by_script(corrections):
    first, second, *_ = (each for each in corrections.shown(1) if each.origin == "model")
    corrections.draw(1, Label(first.label.xyxy, "forklift"), instead_of=first)
    corrections.delete(1, second)
    corrections.propagation.make(corrections.frame(1), lambda share: None)
    corrections.reload()
    corrections.mark_complete(7, corrections.classes)
    corrections.draw(2, Label((10, 10, 30, 24), "undone"))
    corrections.undo()


def make_recorded_flight():
    """Received over RTMP with one break, examined live, and then again in full."""
    encoder = av.CodecContext.create("libx264", "w")
    (encoder.width, encoder.height), encoder.pix_fmt, encoder.framerate = SIZE, "yuv420p", 10
    encoder.options = {"tune": "zerolatency", "crf": "30", "g": "10", "sc_threshold": "0"}
    scene, sent = SimulatedFlight(7, SIZE), []
    scene.actors = scene.actors[::8]
    for number in range(20):
        frame = av.VideoFrame.from_ndarray(scene.frame_at(3 + number / 10).pixels, "rgb24")
        frame.pts = number
        (packet,) = encoder.encode(frame)
        sent.append(Sent(bytes(packet), 100 * number, 100 * number, packet.is_keyframe))
    run = LiveRun(Listeners(lambda: None, print), None, "cpu", SURE)
    port, folder = free_port(), library.new_folder("Live")
    wait_until(lambda: run.status().model)
    channel = run.open(receiver_source("127.0.0.1", port, KEY), lambda: folder)
    wait_for_port(port)
    for part in (sent[:10], sent[10:]):
        with RoughPublisher(port) as publisher:
            publisher.send(part, pace_s=0.1)
        time.sleep(2)
    channel.counting.bookmark(0.5)
    run.close(5)
    examine_with(folder, model_detections(find_model(), "cpu", SURE, print))


def without_machine_paths(out, scratch):
    def portable(text):
        return text.replace(f"{out}/", "").replace(f"{scratch}/", "")

    for path in out.rglob("*.json"):
        path.write_text(portable(path.read_text("utf-8")), "utf-8")
    for path in out.rglob("flight.sqlite"):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.create_function("portable", 1, portable)
            database.executescript(
                "UPDATE facts SET value = portable(value);"
                "UPDATE segments SET segment = portable(segment);"
                "UPDATE examinations SET method = json_set(method, '$.path', '');"
                "UPDATE sitings SET basis = portable(basis);"
                "PRAGMA page_size = 512; VACUUM;"  # smaller, and with no trace of what was there
            )
    shutil.rmtree(out / "data/cache")
    for lock in list(out.rglob(".*")):
        lock.unlink()


def make_settings():
    links = ("udp://127.0.0.1:5600",)
    change_settings(flights=("E:\\Flüge\\Nord",), recent=links, alert_classes=("car", "person"))
    tak = TakServer("tls://127.0.0.1:8089", "team.pem", "authority.pem")
    change_settings(tak=tak, operator="Team 2", aircraft="Simulated", coordinate_form="MGRS")
    change_settings(renamed_models={"first try": "yard"}, removed_models={"second try": "yard"})
    change_layout(window=b"\x01\xd9\xd0\xcb", map_share=0.5, theme="sunlight", text_percent=125)


def write_expected(out, scratch):
    copy = shutil.copytree(out, scratch / "copy")
    os.environ["SKYTALLY_HOME"] = str(copy / "data")
    networks = [(each, tensors_of(each)) for each in ARCHITECTURES.values()]
    found = read_everything(copy) | {"networks": plain(networks)}
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in found.items())
    (out / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(out):
    out.mkdir()
    os.environ["SKYTALLY_HOME"] = str(out / "data")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        train_tiny_model(scratch)
        make_models(out, scratch)
        with coarse_jpegs():
            scene, first_day = make_imported_flight(out, scratch)
            make_recorded_flight()
            make_second_day(out, scene, first_day)
        make_settings()
        without_machine_paths(out, scratch)
        write_expected(out, scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
