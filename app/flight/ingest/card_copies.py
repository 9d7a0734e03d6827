"""Carries the operator's work from a live recording to the card's full-size video of it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial

import msgspec
import numpy as np

from app.counting.lines_and_zones import LineOrZone
from app.flight.ingest.attaching import attach_readings
from app.flight.ingest.card_frames import CardFrames, NotOnCard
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
from app.flight.store.labels import FrameLabels, LabelLog, labels_at
from app.flight.store.pictures import crop_of
from app.geo.camera_poses import CameraSetup
from app.geo.terrain import Terrain
from app.system.threads.progress import OnProgress
from app.telemetry.samples import Readings
from detector.errors import UserError


def carry_edits(
    live: Review, card: Review, starts_s: Mapping[str, float], progress: OnProgress
) -> int:
    """Copies edits and boxes to the card's flight, except where it has its own, and returns how
    many. `starts_s` maps each card file's fingerprint to the live time at which it began."""
    own = EditLog(card.flight.database)
    edits = list(EditLog(live.flight.database).read().values())
    on_map = {box.anchor.view for box in live.sightings.drawn if box.is_only_on_map}
    present = own.read().values()
    names = {line_or_zone.name for line_or_zone in card.lines_and_zones.values()}
    with live.flight.footage() as live_footage, card.flight.footage() as card_footage:
        frames = CardFrames(live_footage, card_footage, starts_s)
        crops: dict[Anchor, bytes] = {}
        anchors: dict[Anchor, Anchor] = {}

        def anchor_for(anchor: Anchor) -> Anchor:
            if anchor.view in on_map:
                time_s = frames.at(anchor.time_s)[0].time_s
                return msgspec.structs.replace(anchor, time_s=time_s)
            if anchor not in anchors:
                time_s, box = live.identities.first_view(anchor.view)  # so one object stays one
                shot, xyxy = frames.at(time_s)[0], frames.box(time_s, box)
                anchors[anchor] = Anchor(shot.time_s, xyxy, anchor.class_name, clue=anchor.clue)
                crops[anchors[anchor]] = crop_of(shot.pixels, np.array(xyxy))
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
                return Bookmark(frames.at(edit.time_s)[0].time_s, edit.text)
            if isinstance(edit, LineOrZone) and edit.name not in names:
                shot, homography = frames.at(edit.time_s)
                return edit.moved(homography, shot.time_s)
            return None

        copies: list[Edit] = []
        for done, edit in enumerate(edits):
            progress(done / len(edits))
            with suppress(NotOnCard):
                if isinstance(edit, Verdict | Merge):  # the edit before it may not go over
                    edit = msgspec.structs.replace(edit, with_previous=False)
                if (copy := carried(edit)) and copy not in present:
                    copies.append(copy)
        labelled = _carry_labels(live.flight, card.flight, frames)
    for copy in copies:
        if isinstance(copy, Verdict | Note | Merge | AddedSighting):
            own.add(copy, crops.get(copy.anchor, b""))
        else:
            own.add(copy)
    return len(copies) + labelled


def _carry_labels(live: Flight, card: Flight, frames: CardFrames) -> int:
    """Copies the corrected boxes of each frame that has none on the card, and returns how many
    frames. None is marked complete, since the card shows objects that were too small to see."""
    own = LabelLog(card.database)
    present, copies = own.frames(), []
    for time_s, frame in LabelLog(live.database).frames().items():
        with suppress(NotOnCard):
            moved = partial(frames.box, time_s)
            labels = tuple(msgspec.structs.replace(e, xyxy=moved(e.xyxy)) for e in frame.labels)
            wrong, replaced = (tuple(map(moved, each)) for each in (frame.wrong, frame.replaced))
            copy = FrameLabels(frames.at(time_s)[0].time_s, labels, wrong, replaced)
            if labels_at(present, copy.time_s) == FrameLabels(copy.time_s) != copy:
                copies.append(copy)
    for copy in copies:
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
