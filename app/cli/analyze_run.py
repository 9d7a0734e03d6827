"""One run of `analyze`, from its options to its totals."""

import argparse
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from app.cli.flight_totals import flight_totals
from app.cli.output import ProgressLines, say
from app.flight.ingest.detection_sources import DetectionSource, file_detections, model_detections
from app.flight.ingest.importing import import_flight
from app.flight.ingest.recordings import Recording, footage_under, read_recordings, slow_motion
from app.flight.review.review import Review
from app.flight.store.database import is_flight
from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.home.model_library import find_model, installed_models
from app.operations.examining import examine, lowest_score_for
from app.operations.flights import follow_drawn_boxes
from app.system.threads.progress import Progress
from app.tracking.box_filter import LOWEST_SCORE
from detector.errors import UserError
from detector.images import IMAGE_SUFFIXES


def analyze(args: argparse.Namespace) -> tuple[dict[str, Any], list[str]]:
    """Also returns what was wrong with files that could not be examined."""
    if args.detections and args.model:
        raise UserError("Give either --detections or --model.")
    if not args.sources and not is_flight(args.out):
        raise UserError(f"{args.out} is not a flight yet. Name the videos or folders to examine.")
    problems: list[str] = []
    notes: list[str] = []

    def complain(problem: str) -> None:
        problems.append(problem)
        say(f"skytally: {problem}")

    def note(remark: str) -> None:
        notes.append(remark)
        say(remark)

    recordings = _recordings(args, complain, note)
    if is_flight(args.out):
        _adopt(args, recordings)
    detection_source = _finder(args)
    if not is_flight(args.out):
        _check_one_camera(recordings)
        import_flight(args.out, recordings)
    with Flight(args.out) as flight:
        if detection_source:
            examine(flight, detection_source, Progress(ProgressLines()), complain, again=args.again)
        if args.conf:
            flight.change(threshold=args.conf)
    follow_drawn_boxes(args.out, Progress(ProgressLines()))
    with Review(args.out) as review:
        totals = _totals(review, detection_source.last_frame if detection_source else 0)
    return totals | {"warnings": [*notes, *totals["warnings"]]}, problems


def _finder(args: argparse.Namespace) -> DetectionSource | None:
    """None where the flight is finished and nothing else was asked for."""
    lowest_score = _lowest_score(args)
    if args.detections:
        return file_detections(args.detections, lowest_score)
    if args.model or not (own := _own_examination(args.out, again=args.again)):
        path = find_model(args.model)
    elif own.finished and not args.again and own.method.lowest_score <= lowest_score:
        return None
    elif own.method.name in (models := installed_models()):
        path = models[own.method.name]
    else:
        raise UserError(
            f"{args.out} was examined with {own.method.name}, which is not an installed model. "
            "Name it again, or another, with --model or --detections."
        )
    return model_detections(path, args.device, lowest_score, say)


def _lowest_score(args: argparse.Namespace) -> float:
    if args.conf or not is_flight(args.out):
        return min(args.conf or LOWEST_SCORE, LOWEST_SCORE)
    with Flight(args.out) as flight:
        return lowest_score_for(flight)


def _own_examination(folder: Path, *, again: bool) -> Examination | None:
    """The one to go on with. A live one is not, as its model may have been chosen for speed."""
    if not is_flight(folder):
        return None
    with Flight(folder) as flight:
        shown, begun = flight.shown_examination(), flight.examinations()
        own = begun[-1] if begun and not begun[-1].finished else shown
        replacing = own and shown and shown.is_final and not own.finished
        if replacing and not again and (missing := flight.missing_segments()):
            say(f"{missing[0].name} is away, so these are the results of the last whole run.")
            return shown
    return None if own and own.method.live else own


def _check_one_camera(recordings: list[Recording]) -> None:
    timed = sorted((e.started.timestamp(), i) for i, e in enumerate(recordings) if e.started)
    slow = slow_motion(recordings)
    for (first_s, i), (second_s, j) in itertools.pairwise(timed):
        first, second = recordings[i], recordings[j]
        at_once = second_s - first_s < first.segment.duration_s / 2 and first not in slow
        if at_once and first.camera != second.camera:
            raise UserError(
                f"{first.path.name} and {second.path.name} are of the same moment from different "
                "cameras, so everything would be counted twice. Name one camera's files."
            )


def _recordings(
    args: argparse.Namespace, complain: Callable[[str], None], note: Callable[[str], None]
) -> list[Recording]:
    paths = []
    for source in args.sources:
        found = footage_under(source)
        videos = [path for path in found if path.suffix.lower() not in IMAGE_SUFFIXES]
        if 0 < len(videos) < len(found):
            say(f"{source} holds videos, so its {len(found) - len(videos)} stills are left out.")
        paths += videos or found
    return read_recordings(paths, complain, on_note=note) if paths else []


def _adopt(args: argparse.Namespace, recordings: list[Recording]) -> None:
    """The same footage at another path relinks the flight; other footage is refused."""
    with Flight(args.out) as flight:
        own = {segment.fingerprint for segment in flight.segments}
        for each in recordings:
            if each.segment.fingerprint not in own:
                raise UserError(
                    f"{args.out} is a flight of other footage than {each.path.name}. "
                    "Use another --out."
                )
        if flight.missing_segments():
            flight.relink(each.path for each in recordings)


def _totals(review: Review, last_frame: int) -> dict[str, Any]:
    totals = flight_totals(review)
    for segment in review.flight.segments:
        if segment.cut_short:
            say(f"The end of {segment.name} is missing; {segment.duration_s:.1f} s remain.")
    if last_frame > totals["frames"]:
        say(f"The boxes run to frame {last_frame}, but the footage has only {totals['frames']}.")
    return totals
