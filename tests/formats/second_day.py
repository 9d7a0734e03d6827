"""Adds a second day to a folder of examples: a search, a site, a study, clues and a ZIP file."""

from datetime import timedelta

import numpy as np
from msgspec.structs import replace

from app.cli import main as skytally
from app.flight import library
from app.flight.archives.packing import pack_flight
from app.flight.review.review import Review
from app.flight.review.splitting import split_from
from app.flight.store.edits import (
    AddedSighting,
    CrossingCheck,
    CrossingEdit,
    Revision,
    SpotCorrection,
    StretchCheck,
)
from app.flight.store.embeddings import Look, save_looks
from app.flight.store.flight import Details, Flight
from app.operations import searches, sites
from app.system.threads.progress import Progress
from app.telemetry.timeline import Source
from app.telemetry.wgs84 import LatLon
from app.tracking.tracks import LINK
from detector.verification.relevance_feedback import APPEARANCE_LENGTH
from detector.verification.verifier import Judgement
from tests.support.flights import make_flight
from tests.support.oblique import STARTED


def make_second_day(out, scene, first_day):
    times_s, began = scene.times_s[:8], STARTED + timedelta(days=1)
    video = scene.write_video(out / "card/DJI_0003.MP4", times_s, created=began.isoformat())
    subtitles = scene.write_srt(video.with_suffix(".SRT"), times_s)
    folder = make_flight(library.new_folder("Next day"), [video], scene.detection_source(times_s))
    subtitles.unlink()
    with Flight(first_day) as earlier, Flight(folder) as flight:
        earlier_id = earlier.facts.id
        flight.change(
            started=began,
            details=Details("27-004", "Team 2", "Simulated"),
            counted_with=frozenset({earlier_id}),
            seen_stills=frozenset({0.5}),
        )
        add_what_a_recording_holds(flight)
    search = searches.create_search("Lakeside")
    searches.draw_area(search, LatLon(*scene.origin), 40 * np.array([-1 - 1j, 1 - 1j, 1j]))
    searches.add_flight(search, folder, Progress())
    sites.add_flights(sites.create_site("Depot").id, [first_day, folder], Progress())
    assert not skytally(["counts", str(folder), "--distance", "12.5=40,100,120,100"])
    assert not skytally(["analyze", "--out", str(folder), "--clues", "red"])
    with Review(folder) as review:
        correct_by_script(review, earlier_id, LatLon(*scene.origin))
    searches.keep_coverage(folder)
    with Flight(folder) as flight:
        pack_flight(flight, out / "next-day.zip", lambda share: None, with_footage=False)


def add_what_a_recording_holds(flight):
    """A verifier's answer, a doubtful link, and telemetry that came in parts."""
    examination, geodata = flight.shown_examination(), flight.geodata
    first, second = tracks = examination.tracks()[:2]
    answer = Judgement("car", "van", 0.9, np.linspace(0, 1, 2 * APPEARANCE_LENGTH))
    with flight.database.transaction():
        save_looks(flight.database, examination.id, [Look(int(first["id"]), 0, answer)])
    examination.save_links(np.array([(first["id"], second["id"], 0.3)], LINK), tracks)
    ((_, samples),), source_id = geodata.parts(), geodata.begin(Source(name="In parts"))
    for part in np.array_split(samples, 2):
        geodata.append(source_id, part)


def correct_by_script(review, earlier_id, origin):
    gate = next(key for key, each in review.lines_and_zones.items() if each.is_line)
    review.edit(split_from(review, int(review.sightings.records["last_s"].argmax()), 1))
    review.edit(AddedSighting(0.5, "person", xyxy=(30, 30, 38, 38), note="Under the tree"))
    review.edit(AddedSighting(0.5, "person", position=origin, error_m=7))
    review.edit(CrossingEdit(gate, 0.25, True, "added", "car", kind="van"))
    review.edit(Revision(gate, replace(review.lines_and_zones[gate], directions=("in", "out"))))
    review.edit(CrossingCheck("a crossing", "wrong class", "an earlier count"))
    review.edit(StretchCheck("a stretch", 2, 1, "an earlier count"))
    review.edit(SpotCorrection(earlier_id, None, review.sightings.anchor(1), "arrived"))
