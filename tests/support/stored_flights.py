"""Flights whose stored results are written directly, so that minutes of them cost nothing."""

from datetime import UTC, datetime
from unittest.mock import patch

import numpy as np

from app.analysis.planning import EVERY_FRAME
from app.flight.store.embeddings import Look
from app.flight.store.examination import BOX, ENGINE_VERSION, ExaminedFrame, Findings, Method
from app.flight.store.flight import Facts, Flight, create_flight
from app.flight.store.segments import Segment
from app.registration.keyframe_graph import FramePose, Keyframe
from app.tracking.tracks import LINK, TRACK
from detector.verification.verifier import Judgement

SIZE = (640, 360)
NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)
CLASSES = ("person", "car")


def car(track, x, y):
    """40 by 20 pixels, around that point of the ground."""
    return track, (x - 20, y - 10, x + 20, y + 10)


def sightings_of(review):
    """All that a review says of its sightings, for comparing with another."""
    sightings, counted = review.sightings, review.counted
    rows = [
        (sightings.number(row), sightings.anchor(row), sightings.decision(row), counted[row])
        for row in range(len(sightings.records))
    ]
    with_boxes = sightings.tracks["id"] > 0
    return (
        rows,
        sightings.tracks["id"][with_boxes].tolist(),
        sightings.track_rows[with_boxes].tolist(),
    )


def store_flight(
    folder, duration_s, fps, boxes_at, *, camera_x=lambda time_s: 0, started=NOON, **options
):
    """`boxes_at` gives a time's cars. `camera_x` is the ground at the picture's left edge, and
    without `started` the clock is a guess."""
    segment = Segment(
        start_s=0,
        duration_s=duration_s,
        frame_s=1 / fps,
        size=SIZE,
        codec="h264",
        path=f"{folder.name}.mp4",
        fingerprint=folder.name,
    )
    facts = Facts(
        name=folder.name, started=started or NOON, clock_guessed=not started, thumbnail=b""
    )
    create_flight(folder, facts, [segment])
    return store_examination(folder, boxes_at, camera_x=camera_x, fps=fps, **options)


def store_examination(
    folder,
    boxes_at,
    *,
    fps,
    camera_x=lambda time_s: 0,
    same=None,
    links=(),
    model="1",
    planner=EVERY_FRAME,
):
    """`same` maps a track to the earlier one whose sighting it joins."""
    with Flight(folder) as flight:
        duration_s = flight.duration_s
    findings, tracks = Findings(keyframes=[(0, Keyframe(0, SIZE, {}), b"")]), {}
    for index in range(round(duration_s * fps)):
        time_s, left = index / fps, camera_x(index / fps)
        shown = [
            (np.subtract(xyxy, (left, 0, left, 0)), 0.9, 1, (200, 30, 30), track)
            for track, xyxy in boxes_at(time_s)
            if 0 <= xyxy[0] - left <= SIZE[0] - 40
        ]
        for xyxy, *_, track in shown:
            sighting = (same or {}).get(track, track)
            record = (track, sighting, 1, 1, 0.9, time_s, time_s, 1, time_s, xyxy)
            tracks.setdefault(track, np.array(record, TRACK))["last_s"] = time_s
        frame_pose = FramePose(0, np.array([[1, 0, left], [0, 1, 0], [0, 0, 1]], float))
        findings.frames.append(
            ExaminedFrame(
                time_s, (index + 1) / fps, index + 1, SIZE, frame_pose, np.array(shown, BOX)
            )
        )
    findings.tracks = np.array(list(tracks.values()), TRACK)
    method = Method(
        name="truth",
        weights=model,
        engine=ENGINE_VERSION,
        classes=CLASSES,
        threshold=0.3,
        lowest_score=0.1,
    )
    no_video = patch.object(Segment, "locate")
    with (
        no_video,
        Flight(folder) as flight,
        flight.examining(method, planner=planner) as examination,
    ):
        examination.save(findings)
        examination.save_links(np.array(list(links), LINK), findings.tracks)
        examination.finish()
    return folder


def store_embeddings(folder, angles_deg):
    """Gives each track an appearance that points at that angle, so that distances are known."""
    looks = []
    for track, angle in angles_deg.items():
        vector = np.zeros(768)
        vector[:2] = np.cos(np.radians(angle)), np.sin(np.radians(angle))
        looks.append(Look(track, 0, Judgement("car", "", 0.5, vector)))
    with Flight(folder) as flight:
        flight.shown_examination().save(Findings(looks=looks))
