"""Compares two flights over one site, and keeps the operator's corrections of the result."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from app.flight.comparing.cache import SpotCache
from app.flight.comparing.comparison import ComparedFlight, Comparison, Spot
from app.flight.comparing.corrections import (
    Reviews,
    corrected,
    correction_of,
    in_zones,
    with_confirmations,
)
from app.flight.comparing.looks import Detect, Looker, portray, searches_for
from app.flight.comparing.outcomes import Side, decide
from app.flight.comparing.places import places_in_other, places_in_own
from app.flight.comparing.stock import Stock
from app.flight.ingest.detection_sources import model_detections
from app.flight.review.review import Review
from app.flight.sites.alignment import Alignment, align_flights
from app.flight.store.edits import EditLog, Outcome
from app.flight.store.method import Method
from app.home.model_library import locate_model
from app.system.threads.progress import OnProgress, Progress, part_of
from detector.errors import UserError

_FAINTEST_SCORE = 0.1
_COMPARED = "stayed", "left", "arrived", "replaced"
_NO_COMMON_GROUND = (
    "No ground was found that both flights saw, so nothing could be compared. Check that they are "
    "of the same site."
)


def compare_flights(
    before: Path, after: Path, progress: Progress, *, device: str = "auto", again: bool = False
) -> Comparison:
    """Returns what changed, with the operator's corrections. It reads the footage of both, unless
    that has been done since their sightings last changed and `again` is not given."""
    with _opened(before, after) as reviews:
        models = [_model_of(review) for review in reviews]
        alignment = _aligned_both_ways(reviews, progress.begin("Matching the ground"))
        cache = SpotCache(reviews, [bool(each) for each in models])
        if again or (spots := cache.load()) is None:
            spots = _find_spots(reviews, alignment, models, device, progress)
            cache.save(spots)
        is_shared = alignment.ties or any(spot.outcome in _COMPARED for spot in spots)
        warnings = [*([] if is_shared else [_NO_COMMON_GROUND]), *_warnings(reviews, models)]
        spots, zones = in_zones(reviews, corrected(reviews, with_confirmations(reviews, spots)))
        earlier, later = (
            ComparedFlight(each.flight.facts.name, each.flight.facts.started, _method_of(each))
            for each in reviews
        )
        return Comparison(earlier, later, tuple(spots), tuple(zones), tuple(warnings))


def correct_spot(before: Path, after: Path, spot: Spot, outcome: Outcome | None) -> None:
    """Stores the operator's outcome for a spot. None goes back to the one that was computed."""
    with _opened(before, after) as reviews:
        EditLog(reviews[1].flight.database).add(correction_of(reviews, spot, outcome))


@contextmanager
def _opened(before: Path, after: Path) -> Iterator[Reviews]:
    with Review(before) as earlier, Review(after) as later:
        yield earlier, later


def _method_of(review: Review) -> Method:
    if not review.examination:
        raise UserError(f"{review.flight.facts.name} has not been examined. Do that first.")
    return review.examination.method


def _model_of(review: Review) -> Path | None:
    """Returns the model that examined a flight, unless that is gone or was a file of boxes."""
    method = _method_of(review)
    return locate_model(method.name, method.path) if method.card else None


def _aligned_both_ways(reviews: Reviews, progress: OnProgress) -> Alignment:
    """Matching ties each keyframe of the second flight to one of the first. Here every part of the
    first needs its ties too, even one that its own pictures do not join to the rest."""
    onward = align_flights(*reviews, part_of(progress, 0, 0.5))
    back = align_flights(reviews[1], reviews[0], part_of(progress, 0.5, 1)).reversed()
    ties = {(tie.first, tie.second): tie for tie in (*back.ties, *onward.ties)}
    return Alignment(onward.first, onward.second, list(ties.values()))


def _find_spots(
    reviews: Reviews,
    alignment: Alignment,
    models: Sequence[Path | None],
    device: str,
    progress: Progress,
) -> list[Spot]:
    reading = progress.begin("Finding what stood still")
    stocks = [Stock(each, part_of(reading, i / 2, (i + 1) / 2)) for i, each in enumerate(reviews)]
    sides = []
    alignments = alignment, alignment.reversed()
    for own, other, to_other in zip(stocks, stocks[::-1], alignments, strict=True):
        reading = progress.begin(f"Reading {own.review.flight.facts.name}")
        subjects = portray(own, own.standing, reading)
        in_own = searches_for(subjects, places_in_own(own, to_other.first))
        in_other = searches_for(subjects, places_in_other(own, other, to_other))
        sides.append(Side(own, subjects, in_own, in_other))
    # A model that has no verifier may be for paid work, which the verifier's licence rules out.
    embed = all(_method_of(each).verifier for each in reviews)
    detectors = {path: _detector(path, device, progress) for path in set(models)}
    for side, other_side, model in zip(sides, sides[::-1], models, strict=True):
        looking = progress.begin(f"Looking again in {side.stock.review.flight.facts.name}")
        searches = [*side.in_own.values(), *other_side.in_other.values()]
        Looker(side.stock, detectors[model], embed).take(searches, looking)
    return decide(*sides)


def _detector(model: Path | None, device: str, progress: Progress) -> Detect | None:
    if not model:
        return None
    progress.begin("Loading the model")
    source = model_detections(
        model, device, _FAINTEST_SCORE, lambda notice: None, lambda: progress.cancelled
    )
    find = source.find_in_mosaic
    return find and (lambda pixels: find(pixels, _FAINTEST_SCORE))


def _warnings(reviews: Reviews, models: Sequence[Path | None]) -> Iterator[str]:
    for review, model in zip(reviews, models, strict=True):
        name, method = review.flight.facts.name, _method_of(review)
        if review.is_provisional:
            yield f"{name} has not been examined in full, so this comparison is provisional."
        if method.card and not model:
            yield (
                f"{method.name}, which examined {name}, is no longer installed, so only the "
                "pixels were looked at again."
            )
    earlier, later = (each.flight.facts for each in reviews)
    if guessed := [each.name for each in (earlier, later) if each.clock_guessed]:
        yield (
            f"The date of {' and '.join(guessed)} is a guess, so check which flight was first. "
            "Details sets it."
        )
    elif earlier.started > later.started:
        yield f"{earlier.name} was flown after {later.name}, so left and arrived are reversed."
    first, second = map(_method_of, reviews)
    if unshared := sorted(set(first.classes) ^ set(second.classes)):
        yield (
            f"{earlier.name} was examined with {first.name}, and {later.name} with {second.name}. "
            f"Only one of them finds: {', '.join(unshared)}."
        )
