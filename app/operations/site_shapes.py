"""Keeps the lines and zones of a site's flights in step with the site's own.

A change that is made in one flight stays there until it is shared, since it may only be correcting
where that flight's copy fell. A change that is made on the site's map is shared at once.
"""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from app.counting.lines_and_zones import LineOrZone
from app.flight.counts.counts import trace_lines_and_zones
from app.flight.counts.views import known_distance
from app.flight.review.review import Review
from app.flight.sites.ground import FlightGround
from app.flight.sites.members import opened_member, refresh_members
from app.flight.sites.placing import carry_shapes, shape_from_map
from app.flight.sites.site_store import (
    Placement,
    Site,
    SiteFlight,
    SiteShape,
    change_site,
    read_site,
)
from app.flight.store.flight import Flight
from app.flight.store.records import encode
from app.operations.copying import copy_known_distance
from app.operations.counting import check_shape, save_revisions, shape_revisions
from app.system.threads.progress import OnProgress, Progress
from detector.errors import UserError

_OTHER_SOURCES = 3
_LEAST_SEEN_SHARE = 0.9


class Differences(NamedTuple):
    """What the operator has done in one flight, and not for its site."""

    changed: dict[int, SiteShape | None]
    """By the id of the flight's line or zone: the site's that it stands for, if it is not new."""
    removed: list[SiteShape]

    def __bool__(self) -> bool:
        return bool(self.changed or self.removed)


def differences(site: Site, flight_id: str, own: dict[int, LineOrZone]) -> Differences:
    """Takes a flight's lines and zones, by id."""
    member, removed = site.flight(flight_id), []
    changed: dict[int, SiteShape | None] = dict.fromkeys(own)
    for each in site.shapes if member else ():
        placement = member.placements.get(each.key) if member else None
        edit_id = _copy_of(each, placement, own)
        if edit_id and placement and placement.digest == _digest(own[edit_id]):
            changed.pop(edit_id, None)
        elif edit_id:
            changed[edit_id] = each
        elif placement and placement.edit_id:
            removed.append(each)
    return Differences(changed, removed)


def share_shapes(site_id: str, review: Review, *, only_new: bool = False) -> None:
    """Makes a flight's lines and zones the site's. `update_flights` then passes them on."""
    flight_id, own = review.flight.facts.id, review.lines_and_zones

    def share(site: Site) -> Site:
        member = site.member(flight_id)
        changed, removed = differences(site, flight_id, own)
        shapes = {each.key: each for each in site.shapes if only_new or each not in removed}
        placements = dict(member.placements)
        for edit_id, before in changed.items():
            if not (before and only_new):
                placement = placements.get(before.key) if before else None
                shared = _revised(before, own[edit_id], flight_id, placement)
                shapes[shared.key] = shared
                placements[shared.key] = Placement(shared.revision, edit_id, _digest(own[edit_id]))
        site = site.with_flight(replace(member, placements=placements))
        return _with_shapes(site, list(shapes.values()))

    change_site(site_id, share)


def draw_on_map(site_id: str, flight_id: str, key: str, name: str, corners_m: np.ndarray) -> None:
    """Moves the site's line or zone with that key, or adds one if the key is empty. The corners are
    in metres on one flight's map, whose errors are so kept out of the other flights."""
    site = read_site(site_id)
    before = next((each for each in site.shapes if each.key == key), None)
    member = site.member(flight_id)
    with opened_member(member) as review:
        if before and before.flight_id != flight_id:
            _check_shows_enough(site, member, review, before)
        named = before.shape if before else LineOrZone(name, 0, ())
        shape = shape_from_map(review, FlightGround(review), named, corners_m)
    if not shape:
        raise UserError(f"{member.name} shows none of {name}. Draw it over the picture.")
    check_shape(shape)
    _put(site_id, _revised(before, shape, flight_id, None))


def rename_shape(site_id: str, key: str, name: str) -> None:
    for each in read_site(site_id).shapes:
        if each.key == key:
            check_shape(shape := replace(each.shape, name=name))
            _put(site_id, replace(each, shape=shape, revision=each.revision + 1))


def restore_shape(site_id: str, before: SiteShape) -> None:
    """Puts a line or zone back where it was before it was moved or removed."""
    now = next((each for each in read_site(site_id).shapes if each.key == before.key), before)
    _put(site_id, _revised(now, _named_like(before.shape, now.shape), before.flight_id, None))


def remove_shape(site_id: str, key: str) -> None:
    change_site(site_id, lambda site: _with_shapes(site, [e for e in site.shapes if e.key != key]))


def update_flights(site_id: str, progress: Progress, *, resetting: str = "") -> list[str]:
    """Gives each flight what it lacks of the site's lines and zones, and returns what the operator
    should know. The flight with the id `resetting` also loses its own changes to them."""
    notes = []
    for member_id in [each.id for each in refresh_members(site_id).flights]:
        site = read_site(site_id)
        member, is_reset = site.flight(member_id), member_id == resetting
        if member and (is_reset or _is_outdated(site, member)):
            report = progress.begin(f"Laying the lines and zones on {member.name}")
            try:
                with opened_member(member) as review:
                    notes += _update(site, member, review, report, is_reset)
            except UserError as error:
                notes.append(f"{error} It gets the lines and zones of {site.name} later.")
    return notes


def _check_shows_enough(site: Site, member: SiteFlight, review: Review, shape: SiteShape) -> None:
    """Refuses to move a shape on a flight that shows only part of it, since the corners out of its
    view would shift too."""
    traces = dict(zip(review.lines_and_zones, trace_lines_and_zones(review), strict=True))
    placement, drawn_on = member.placements.get(shape.key), site.flight(shape.flight_id)
    trace = traces.get(placement.edit_id) if placement else None
    if drawn_on and trace and not shape.shape.is_line:
        seen = trace.coverage.within((0, review.flight.duration_s))
        if seen.seen_share < _LEAST_SEEN_SHARE:
            raise UserError(
                f"{member.name} shows only {seen.seen_percent}% of {shape.shape.name}. Move it on "
                f"the picture from {drawn_on.name}, where it was drawn."
            )


def _is_outdated(site: Site, member: SiteFlight) -> bool:
    given = {key: each.revision for key, each in member.placements.items()}
    if given != {each.key: each.revision for each in site.shapes}:
        return True
    if tried := {each.retry_unless for each in member.placements.values()} - {""}:
        with suppress(UserError), Flight(Path(member.folder)) as flight:
            return tried != {_basis(flight)}
    return False


def _basis(flight: Flight) -> str:
    """Returns a text that changes with a flight's examination, telemetry or camera setup."""
    return f"{flight.facts.examination} {flight.geodata.stamp} {encode(flight.facts.setup)}"


def _update(
    site: Site, member: SiteFlight, review: Review, progress: OnProgress, is_reset: bool
) -> list[str]:
    keys = {each.key for each in site.shapes}
    dropped = [each.edit_id for key, each in member.placements.items() if key not in keys]
    own = {i: shape for i, shape in review.lines_and_zones.items() if i not in dropped}
    to_place = []
    basis = _basis(review.flight)
    copies: dict[str, LineOrZone | None] = {}
    ids = {e.key: _copy_of(e, member.placements.get(e.key), own) for e in site.shapes}
    placements = {key: each for key, each in member.placements.items() if key in ids}
    for each in site.shapes:
        placement, copy = placements.get(each.key), own.get(ids[each.key])
        if not placement and copy and not is_reset:  # the operator drew it before the flight joined
            placements[each.key] = Placement(each.revision, ids[each.key], _digest(copy))
        elif is_reset or not placement or _is_misplaced(each, placement, copy, basis):
            to_place.append(each)
        elif placement.revision < each.revision:
            copies[each.key] = copy and _named_like(copy, each.shape)
    copies |= _place(site, to_place, review, progress)
    dropped += [ids[each.key] for each in to_place if not copies[each.key]]  # now out of its view
    changed = [(ids[key], copy) for key, copy in copies.items() if copy]
    removed = [edit_id for edit_id in dropped if edit_id in review.lines_and_zones]
    save_revisions(review, shape_revisions(review, changed, removed))
    saved = {shape.name: edit_id for edit_id, shape in review.lines_and_zones.items()}
    for each in (each for each in site.shapes if each.key in copies):
        copy = copies[each.key]
        retry_unless = basis if not copy or copy.by_gps else ""
        given = (saved[copy.name], _digest(copy)) if copy else (0, "")
        placements[each.key] = Placement(each.revision, *given, retry_unless)
    updated = replace(member, placements=placements)
    change_site(site.id, lambda now: now.with_flight(updated) if now.flight(member.id) else now)
    return _notes(member.name, {each.shape.name: copies[each.key] for each in to_place})


def _is_misplaced(
    shape: SiteShape, placement: Placement, copy: LineOrZone | None, basis: str
) -> bool:
    """Returns whether the site's shape has moved, or the pictures deserve another try."""
    is_untouched = copy.by_gps if copy else not placement.edit_id
    deserves_retry = placement.retry_unless not in ("", basis) and is_untouched
    return placement.revision < shape.moved_in or deserves_retry


def _place(
    site: Site, shapes: Sequence[SiteShape], review: Review, progress: OnProgress
) -> dict[str, LineOrZone | None]:
    """Carries shapes to a flight from the flights that they were drawn on. Where the pictures do
    not match, as in another season, it tries the copies in the site's latest flights."""
    own_id = review.flight.facts.id
    copies = {each.key: each.shape if each.flight_id == own_id else None for each in shapes}
    homes = {each.flight_id for each in shapes}
    others = [each for each in site.flights[::-1] if each.id not in {own_id, *homes}]
    sources = [each for each in site.flights if each.id in homes - {own_id}]
    was_tried = False
    for source in [*sources, *others[:_OTHER_SOURCES]]:
        lacking = [e for e in shapes if not (copy := copies[e.key]) or copy.by_gps]
        if not lacking:
            break
        with ExitStack() as stack:
            known = None
            with suppress(UserError):
                known = stack.enter_context(opened_member(source))
            if known and (originals := _originals(lacking, source, known)):
                was_tried = True
                carried = carry_shapes(known, review, list(originals.values()), progress)
                for key, copy in zip(originals, carried, strict=True):
                    if copy and not (copies[key] and copy.by_gps):
                        copies[key] = copy
                if not known_distance(review):
                    copy_known_distance(known, review, progress)
    if not (was_tried or all(copies.values())) and any(map(site.flight, homes - {own_id})):
        raise UserError("The flights that the lines and zones were drawn on cannot be opened.")
    return copies


def _originals(
    shapes: Sequence[SiteShape], member: SiteFlight, review: Review
) -> dict[str, LineOrZone]:
    """Returns those of the shapes that a flight can pass on, in its frames and by key."""
    originals = {}
    for each in shapes:
        placement = member.placements.get(each.key)
        if each.flight_id == member.id:
            originals[each.key] = each.shape
        elif placement and placement.revision >= each.moved_in:
            copy = review.lines_and_zones.get(placement.edit_id)
            originals |= {each.key: _named_like(copy, each.shape)} if copy else {}
    return originals


def _notes(flight_name: str, copies: dict[str, LineOrZone | None]) -> list[str]:
    notes = []
    if by_gps := [name for name, copy in copies.items() if copy and copy.by_gps]:
        notes.append(
            f"In {flight_name}, GPS alone placed {', '.join(by_gps)}, since the pictures did not "
            "match. That can be metres out, so check it in that flight."
        )
    if unseen := [name for name, copy in copies.items() if not copy]:
        notes.append(f"{flight_name} does not show {', '.join(unseen)}, or it was not recognised.")
    return notes


def _copy_of(shape: SiteShape, placement: Placement | None, own: dict[int, LineOrZone]) -> int:
    """Returns the id of a flight's copy of a shape, or else of its own one of that name, or 0."""
    if placement and placement.edit_id in own:
        return placement.edit_id
    return next((i for i, each in own.items() if each.name == shape.shape.name), 0)


def _revised(
    before: SiteShape | None, shape: LineOrZone, flight_id: str, placement: Placement | None
) -> SiteShape:
    """Returns a site's shape after a change. One whose names alone differ from those that the
    flight was given stays where it was drawn."""
    shape = shape.with_fixed_directions()
    if not before:
        return SiteShape(shape, flight_id)
    revision = before.revision + 1
    if placement and placement.digest.startswith(_hash(shape.geometry)):
        return replace(before, shape=_named_like(before.shape, shape), revision=revision)
    return SiteShape(shape, flight_id, before.key, revision, revision)


def _named_like(shape: LineOrZone, other: LineOrZone) -> LineOrZone:
    names = "name", "directions", "approach", "side"
    return replace(shape, **{name: getattr(other, name) for name in names})


def _put(site_id: str, shape: SiteShape) -> None:
    def put(site: Site) -> Site:
        shapes = {each.key: each for each in site.shapes} | {shape.key: shape}
        return _with_shapes(site, list(shapes.values()))

    change_site(site_id, put)


def _with_shapes(site: Site, shapes: Sequence[SiteShape]) -> Site:
    names = [each.shape.name for each in shapes]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise UserError(f"{site.name} already has a line or zone called {twice}.")
    return replace(site, shapes=tuple(shapes))


def _digest(shape: LineOrZone) -> str:
    """Returns a hash of a shape's place, followed by one of all of it."""
    return _hash(shape.geometry) + _hash(shape)


def _hash(shape: LineOrZone) -> str:
    return hashlib.sha256(encode(shape).encode()).hexdigest()[:12]
