"""Carries the operator's work from a live recording to the card's full-size video of it."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.ingest.attaching import attach_readings
from app.flight.review.decisions import Decision
from app.flight.review.review import Review
from app.flight.store.edits import (
    AddedSighting,
    Anchor,
    Bookmark,
    Edit,
    EditLog,
    Merge,
    Note,
    Verdict,
)
from app.flight.store.flight import Flight
from app.flight.store.footage import Shot
from app.flight.store.pictures import crop_of
from app.geo.camera_poses import CameraSetup
from app.geo.terrain import Terrain
from app.registration.homography import move_boxes
from app.registration.optical_flow import FlowFrame
from app.registration.place_recognition import register
from app.registration.thumbnail import Thumbnail
from app.system.threads.progress import OnProgress
from app.telemetry.samples import Readings
from detector.errors import UserError


def carry_edits(
    live: Review, card: Review, starts_s: Mapping[str, float], progress: OnProgress
) -> int:
    """Copies edits to the card's flight, except where it has a decision already, and returns how
    many. `starts_s` maps each card file's fingerprint to the live time at which it began."""
    own = EditLog(card.flight.database)
    # The frames of the two never match exactly, so a drawn box goes over as a confirmation.
    drawn = [box for box in live.sightings.drawn if not box.added]
    edits: list[Edit] = [Verdict(box.anchor, "confirmed") for box in drawn]
    edits += EditLog(live.flight.database).read().values()
    on_map = {box.anchor.view for box in live.sightings.drawn if box.is_only_on_map}
    present = own.read().values()
    names = {line_or_zone.name for line_or_zone in card.lines_and_zones.values()}
    with live.flight.footage() as live_footage, card.flight.footage() as card_footage:

        def card_frame_at(time_s: float) -> tuple[Shot, np.ndarray]:
            """Returns the card's frame at a live time, and the homography from live to card."""
            for segment in card.flight.segments:
                inside_s = time_s - starts_s.get(segment.fingerprint, np.inf)
                if 0 <= inside_s < segment.duration_s:
                    shot = card_footage.shot_at(segment.start_s + inside_s + segment.frame_s / 2)
                    return shot, _homography(live_footage.shot_at(time_s), shot)
            raise _NotOnCard

        crops: dict[Anchor, bytes] = {}
        anchors: dict[Anchor, Anchor] = {}

        def anchor_for(anchor: Anchor) -> Anchor:
            if anchor.view in on_map:
                time_s = card_frame_at(anchor.time_s)[0].time_s
                return msgspec.structs.replace(anchor, time_s=time_s)
            if anchor not in anchors:
                time_s, box = live.identities.first_view(anchor.view)  # so one object stays one
                shot, homography = card_frame_at(time_s)
                xyxy = move_boxes(homography, np.array(box)).round(1)
                view = shot.time_s, tuple(xyxy.tolist())
                anchors[anchor] = Anchor(*view, anchor.class_name, clue=anchor.clue)
                crops[anchors[anchor]] = crop_of(shot.pixels, xyxy)
            return anchors[anchor]

        def carried(edit: Edit) -> Edit | None:
            if isinstance(edit, Merge):
                return Merge(anchor_for(edit.anchor), anchor_for(edit.other))
            if isinstance(edit, Verdict | Note):
                row = card.row_at(anchor := anchor_for(edit.anchor))
                decided = row >= 0 and card.sightings.decision(row) != Decision()
                return None if decided else msgspec.structs.replace(edit, anchor=anchor)
            if isinstance(edit, AddedSighting):
                time_s, xyxy = anchor_for(edit.anchor).view
                return msgspec.structs.replace(edit, time_s=time_s, xyxy=edit.xyxy and xyxy)
            if isinstance(edit, Bookmark):
                return Bookmark(card_frame_at(edit.time_s)[0].time_s, edit.text)
            if isinstance(edit, LineOrZone) and edit.name not in names:
                shot, homography = card_frame_at(edit.time_s)
                return edit.moved(homography, shot.time_s)
            return None

        copies: list[Edit] = []
        for done, edit in enumerate(edits):
            progress(done / len(edits))
            with suppress(_NotOnCard):
                if isinstance(edit, Verdict | Merge):  # the edit before it may not go over
                    edit = msgspec.structs.replace(edit, with_previous=False)
                if (copy := carried(edit)) and copy not in present:
                    copies.append(copy)
    for copy in copies:
        if isinstance(copy, Verdict | Note | Merge | AddedSighting):
            own.add(copy, crops.get(copy.anchor, b""))
        else:
            own.add(copy)
    return len(copies)


def carry_geodata(live: Flight, card: Flight, progress: OnProgress) -> None:
    """Copies flight logs, camera setup, maps and search, unless the card's flight has its own."""
    for source, samples in live.geodata.parts():
        if source.is_log and source.name not in {s.name for s in card.geodata.sources.values()}:
            with suppress(UserError):  # it is of another battery
                readings = Readings(samples, source.take_off, True, source.omissions)
                attach_readings(card, source.name, readings, progress)
    fresh, ground = card.facts.setup == CameraSetup(), live.geodata.ground
    setup = live.facts.setup if fresh else card.facts.setup
    base_map = card.facts.base_map or live.facts.base_map
    search = card.facts.search or live.facts.search
    with card.repositioning(setup=setup, base_map=base_map, search=search) as data:
        if fresh and isinstance(ground, Terrain):
            data.set_terrain(ground)


class _NotOnCard(Exception):
    """Raised for a moment at which the card was not recording."""


def _homography(live: Shot, card: Shot) -> np.ndarray:
    """Registers the live frame to the card's, which makes up for a frame or two of misalignment."""
    card_thumbnail = Thumbnail.of(FlowFrame.of(card.pixels).fine, card.size)
    live_thumbnail = Thumbnail.of(FlowFrame.of(live.pixels).fine, live.size)
    scale = card.size[0] / live.size[0]
    top = (card.size[1] - scale * live.size[1]) / 2
    found = register(card_thumbnail, live_thumbnail)
    return np.array([[scale, 0, 0], [0, scale, top], [0, 0, 1]]) if found is None else found
