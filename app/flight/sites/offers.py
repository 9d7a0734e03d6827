"""Finds the site that a flight belongs to: by position, or failing that by its look."""

from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from app.flight.review.review import Review
from app.flight.sites.alignment import align_flights
from app.flight.sites.ground import FlightGround
from app.flight.sites.members import opened_member
from app.flight.sites.site_store import Site, SiteFlight, all_sites
from app.flight.store.flight import Flight
from app.geo.views import mesh_px
from app.registration.homography import project
from app.system.threads.progress import OnProgress, part_of
from app.telemetry.wgs84 import LatLon, apart_m, offset_m
from detector.errors import UserError

_FLIGHTS_TRIED = 4
_FARTHEST_M = 500.0  # between the two aircraft's paths
_MOST_FIXES = 500
_MIDDLE = 0.7  # of a picture's sides; its edges show the neighbours' ground
_LEAST_SHARED = 0.4  # of the smaller flight's ground


class Offer(NamedTuple):
    site: Site
    by: Literal["position", "look"]
    share: float
    """How much of their ground the flight and one of the site's have in common."""


def find_site(review: Review, progress: OnProgress) -> Offer | None:
    """Returns the site whose ground an examined flight shows, unless the operator has declined it.
    Matching by look takes a few seconds for each site."""
    sites = [site for site in all_sites() if review.flight.facts.id not in site.declined]
    ground, offers = FlightGround(review), []
    for done, site in enumerate(sites):
        report = part_of(progress, done / len(sites), (done + 1) / len(sites))
        for member in _likeliest_flights(site):
            report(0)
            with suppress(UserError):
                if offer := _offer(review, ground, site, member, report):
                    offers.append(offer)
                    break
    return max(offers, key=lambda offer: offer.share, default=None)


def _likeliest_flights(site: Site) -> list[SiteFlight]:
    """Returns the flights that the site's zones were drawn on, and its latest."""
    drawn_on = {each.flight_id for each in site.shapes}
    others = [each for each in site.flights[::-1] if each.id not in drawn_on]
    first = [each for each in site.flights[::-1] if each.id in drawn_on]
    return [*first[: _FLIGHTS_TRIED // 2], *others][:_FLIGHTS_TRIED]


def _offer(
    review: Review, ground: FlightGround, site: Site, member: SiteFlight, progress: OnProgress
) -> Offer | None:
    with Flight(Path(member.folder)) as flight:
        if _are_far_apart(flight.geodata.fixes, review.flight.geodata.fixes):
            return None
    with opened_member(member) as known:
        theirs = FlightGround(known)
        if ground.origin and ground.is_located.any() and theirs.is_located.any():
            own, other = _footprint(ground, ground.origin), _footprint(theirs, ground.origin)
            shared_m2 = (own & other).area
            if shared_m2 <= _LEAST_SHARED * min(own.area, other.area):
                return None
            return Offer(site, "position", shared_m2 / (own | other).area)
        ties = align_flights(known, review, progress).ties
        return Offer(site, "look", len(ties) / len(ground)) if ties else None


def _are_far_apart(fixes: np.ndarray, others: np.ndarray) -> bool:
    if not (len(fixes) and len(others)):
        return False
    own_m, other_m = (
        apart_m(fixes[:1], each[:: len(each) // _MOST_FIXES + 1]) for each in (fixes, others)
    )
    tree = KDTree(np.column_stack([own_m.real, own_m.imag]))
    return bool(tree.query(np.column_stack([other_m.real, other_m.imag]))[0].min() > _FARTHEST_M)


def _footprint(ground: FlightGround, origin: LatLon) -> shapely.Geometry:
    """Returns the ground in the middle of a flight's pictures, in metres from an origin."""
    assert ground.origin
    rows, shift_m = ground.is_located, complex(offset_m(*origin, *ground.origin))
    sizes = ground.sizes[rows]
    pixels = mesh_px(sizes * _MIDDLE, 3, 3).reshape(-1, 9, 2) + sizes[:, None] * (1 - _MIDDLE) / 2
    points_m = project(ground.to_map[rows, None], pixels) + np.array([shift_m.real, shift_m.imag])
    hulls = [shapely.MultiPoint(each[np.isfinite(each[:, 0])]).convex_hull for each in points_m]
    return shapely.union_all(hulls)
