"""All that today's Skytally reads in a folder of examples, as plain values.

This follows the code as it changes. What it must give, `expected.json`, never does.
"""

import hashlib
import io
import json
from collections import Counter

import msgspec
import numpy as np
import torch
from msgspec.structs import asdict as fields_of
from PIL import Image

from app.flight.counts.counts import list_counted, trace_lines_and_zones
from app.flight.labelling.corrections import Corrections
from app.flight.library import flight_folders
from app.flight.maps.searches import all_searches
from app.flight.review.review import Review
from app.flight.sites.site_store import all_sites
from app.flight.store.clues import read_clues
from app.flight.store.edits import EditLog
from app.flight.store.footage import Footage
from app.flight.store.labels import LabelLog
from app.geo.coverage import Coverage
from app.home.layout import read_layout
from app.home.lineage import ancestors
from app.home.model_library import OWN, ModelEntry, find_model, installed_models
from app.home.settings import read_settings
from app.retraining.promotion import earlier_sources
from app.retraining.runs import Run
from app.retraining.wording import class_rows
from detector.boxes import Detections, clipped
from detector.devices import CPU
from detector.images import read_picture
from detector.inference.loading import open_model
from detector.inference.merging import suppress_duplicates
from detector.inference.predictor import Predictor
from detector.inference.torch_runtime import TorchRuntime
from detector.models.checkpoint import load_model
from detector.models.network import Network


def read_everything(folder):
    """`SKYTALLY_HOME` must be its `data`."""
    found = read_home() | read_models(folder)
    for flight in sorted(flight_folders()):
        found |= {f"{flight.name}: {key}": value for key, value in read_flight(flight).items()}
    return plain(found)


def read_home():
    (run,) = Run.all()
    record = run.read()
    changes = [{**fields_of(each), "jpeg": look_of(each.jpeg)} for each in record.changes]
    return {
        "settings": read_settings(),
        "layout": read_layout(),
        "sites": all_sites(),
        "searches": [read_search(each) for each in all_searches()],
        "run": fields_of(record) | {"changes": changes},
        "run's table": class_rows(record),
        "run's curves": run.points(),
        "lineage": [path.stem for path in ancestors(find_model())],
        "learnt from": [path.name for path in earlier_sources(find_model())],
    }


def read_search(search):
    flights = [
        fields_of(each) | {"coverage": round(Coverage.unpacked(each.coverage).searched.area)}
        for each in search.flights
    ]
    return fields_of(search) | {"flights": flights}


def read_models(folder):
    found, picture = {}, read_picture(folder / "picture.jpg")
    for name, path in installed_models().items():
        if path.is_relative_to(folder):
            boxes = best_proposals(path, picture)
            found[f"{name}: card"] = ModelEntry.of(path).card
            found[f"{name}: boxes"] = [
                {"box": box, "class": class_id, "score": score}
                for box, class_id, score in sorted(
                    zip(boxes.xyxy.tolist(), boxes.class_ids, boxes.scores, strict=True)
                )
            ]
    return found


def best_proposals(path, picture):
    """In torch, whose arithmetic is the same on every processor, and before any box is moved."""
    if path.suffix != OWN:
        return Predictor(open_model(path), "cpu").predict([picture])[0]
    model = load_model(path)
    found = TorchRuntime(model.network, CPU, lambda: False).propose(picture, model.card.threshold)
    xyxy = clipped(found.xyxy, (0, 0, *picture.shape[1::-1]))
    return suppress_duplicates(Detections(xyxy, found.class_ids, found.scores))


def read_flight(folder):
    with Review(folder) as review, Footage(folder, review.flight.segments) as footage:
        flight, sightings, corrections = review.flight, review.sightings, Corrections(review)
        shots = [shot for segment in flight.segments for shot in footage.shots_of(segment)]
        counts = Counter(
            category for _, category in list_counted(review, trace_lines_and_zones(review))
        )
        ground = flight.geodata.ground
        return {
            "facts": fields_of(flight.facts) | {"thumbnail": look_of(flight.facts.thumbnail)},
            "segments": flight.segments,
            "frames": [{"time_s": s.time_s, "brightness": s.pixels.mean().round(1)} for s in shots],
            "gaps": review.gaps(),
            "examinations": [read_examination(each) for each in flight.examinations()],
            "totals": review.totals(),
            "new finds": review.new_finds(),
            "sightings": [
                (sightings.number(row), sightings.class_name(row), sightings.decision(row))
                for row in range(len(sightings.records))
            ],
            "crops": [look_of(review.crop(row)) for row in range(len(sightings.records))],
            "positions": [read_position(review, row) for row in range(len(sightings.records))],
            "clues": list(read_clues(flight).values()),
            "edits": EditLog(flight.database).read(),
            "counts": sorted(counts.items()),
            "labels": LabelLog(flight.database).read(),
            "followed": [(t.class_name, t.from_s, t.box_at(t.to_s)) for t in corrections.followed],
            "telemetry": [(s, len(each), each[-1]) for s, each in flight.geodata.parts()],
            "terrain": (ground.bounds, ground.take_off_sigma_m, ground.heights_m[0, :2])
            if flight.facts.setup.terrain
            else None,
        }


def read_position(review, row):
    position = review.position(row)
    return position and vars(position) | {"lack": position.no_position_reason}


def read_examination(examination):
    *_, last = examination.frames()
    return {
        "method": fields_of(examination.method) | {"fingerprint": examination.method.fingerprint},
        "finished": examination.finished,
        "totals": examination.totals(),
        "spans": examination.spans(),
        "last frame": (
            last.time_s,
            last.end_s,
            last.number,
            last.size,
            {"place": last.frame_pose.keyframe_id, "pose": last.frame_pose.pose},
            last.boxes[:2],
        ),
        "tracks": examination.tracks()[:2],
        "passes": examination.passes(),
        "links": examination.links(),
        "looks": [read_look(each) for each in examination.looks()[:2]],
        "places": [
            (time_s, place, look_of(examination.keyframe_thumbnail(place.id)))
            for time_s, place in examination.keyframes()
        ],
    }


def read_look(look):
    return look._asdict() | {
        "judgement": look.judgement._replace(embedding=look.judgement.embedding[:4])
    }


def tensors_of(architecture):
    """A digest of the names and shapes by which a file's weights find their places."""
    with torch.device("meta"):
        shapes = {k: list(v.shape) for k, v in Network(architecture, 2).state_dict().items()}
    return hashlib.sha256(json.dumps(shapes, sort_keys=True).encode()).hexdigest()[:16]


def look_of(jpeg):
    pixels = np.asarray(Image.open(io.BytesIO(jpeg)))
    return {"shape": pixels.shape, "brightness": pixels.mean().round(1)}


def plain(value):
    """As JSON holds it. Packed records become named fields, and NaN becomes None."""

    def unpacked(array):
        if not array.dtype.names:
            return array.tolist()
        return list(array) if array.ndim else {name: array[name] for name in array.dtype.names}

    return json.loads(msgspec.json.encode(value, enc_hook=unpacked))
