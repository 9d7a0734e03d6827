"""Examines every frame of a flight, from wherever the last run with the same model stopped."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing

from app.analysis.engine import Engine
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.review.new_finds import tracks_seen_live
from app.flight.store.examination import Examination, ExaminedFrame, Findings
from app.flight.store.flight import Flight
from app.flight.store.footage import Footage, Shot
from app.flight.store.spans import clock_text, subtract
from app.system.threads.pipelining import overlapped
from app.system.threads.progress import Progress
from app.tracking.box_filter import LOWEST_SCORE
from app.tracking.observations import Observation
from app.video.files import SAME_TIME_S
from detector.boxes import Detections
from detector.errors import Cancelled, UserError

SAVE_EVERY_S = 1.0


def examine(
    flight: Flight,
    detection_source: DetectionSource,
    progress: Progress,
    notify: Callable[[str], None],
    *,
    again: bool = False,
) -> None:
    """`again` repeats a finished examination by this method, as after mending a file."""
    with (
        flight.examining(detection_source.method, again=again) as examination,
        Footage(flight.folder, flight.segments) as footage,
    ):
        if examination.finished:
            return
        method = examination.method
        counter = Engine(len(method.classes), method.lowest_score)
        last = _replay(flight, examination, counter, progress)
        if last:
            counter.registrar.continue_from(footage.shot_at(last.time_s).pixels, last.frame_pose)
        findings, saved_s = Findings(), time.monotonic()

        def save() -> None:
            findings.tracks = counter.tracker.take_tracks()
            examination.save(findings)

        def find(numbered: tuple[int, tuple[Shot, float]]) -> Detections:
            number, (shot, _) = numbered
            return detection_source.find(shot.pixels, number, method.lowest_score)

        report = progress.begin(f"Examining {flight.facts.name}")
        shots = _shots_after(flight, footage, last.time_s if last else -1, notify)
        numbered = enumerate(shots, last.number + 1 if last else 1)
        with closing(overlapped(numbered, find, detection_source.workers)) as examined:
            while True:
                try:
                    if not (done := next(examined, None)):
                        break
                    (number, (shot, share)), found = done
                    report(share)
                except (Cancelled, UserError):
                    save()
                    raise
                counted = counter.see(shot.time_s, shot.pixels, found, still=shot.segment.still)
                in_view = counter.tracker.tracks_in_view()
                findings.add(shot.pixels, shot.end_s, number, counted, in_view)
                if time.monotonic() - saved_s >= SAVE_EVERY_S:
                    save()
                    findings, saved_s = Findings(), time.monotonic()
        save()
        _refuse_if_less_than_shown(flight, examination)
        examination.finish(_seen_live(flight, examination, progress))
        recorded = [span for each in flight.segments if not each.still for span in each.recorded]
        for start_s, end_s in subtract(recorded, examination.spans())[:3]:
            notify(
                f"{flight.segment_at(start_s).name} is damaged, so {clock_text(start_s, 1)} to "
                f"{clock_text(end_s, 1)} was not examined. Mend it, and examine it again."
            )


def lowest_score_for(flight: Flight) -> float:
    """Low enough for the operator's threshold, and to resume an examination that was stopped."""
    stopped = [each.method.lowest_score for each in flight.examinations()[-1:] if not each.finished]
    return min(LOWEST_SCORE, flight.facts.threshold or LOWEST_SCORE, *stopped)


def _refuse_if_less_than_shown(flight: Flight, examination: Examination) -> None:
    """A failing card reads as a damaged file, and that must not cost what was found before."""
    shown = flight.shown_examination()
    if shown and shown.is_final and (lost := subtract(shown.spans(), examination.spans())):
        examination.delete()
        start_s, end_s = lost[0]
        raise UserError(
            f"{flight.segment_at(start_s).name} could not be read from {clock_text(start_s, 1)} to "
            f"{clock_text(end_s, 1)}, though it could before, so the earlier results are kept. "
            "Check the card, or copy the file from it again."
        )


def _seen_live(flight: Flight, examination: Examination, progress: Progress) -> list[int] | None:
    live = next((each for each in flight.examinations() if each.method.live), None)
    if not live:
        return None
    threshold = (
        flight.facts.examination == live.id and flight.facts.threshold
    ) or live.method.threshold
    return tracks_seen_live(examination, live, threshold, progress.begin("Picking out new finds"))


def _replay(
    flight: Flight, examination: Examination, counter: Engine, progress: Progress
) -> ExaminedFrame | None:
    """Brings the counter to where it was, from stored results alone. Returns the last frame."""
    places, frame = deque(examination.places()), None
    if not (spans := examination.spans()):
        return None
    report, end_s = progress.begin(f"Resuming {flight.facts.name}"), spans[-1][1]
    for frame in examination.frames():
        report(frame.time_s / end_s)
        if places and places[0][0] == frame.time_s:
            time_s, place = places.popleft()
            counter.ground.add(place)
            counter.registrar.remember(time_s, place, examination.sketch(place.id))
        boxes, still = frame.boxes, flight.segment_at(frame.time_s).still
        counter.tracker.update(
            Observation(
                frame.time_s, frame.size, frame.frame_pose, frame.detections, boxes["colour"], still
            )
        )
    return frame


def _shots_after(
    flight: Flight, footage: Footage, after_s: float, notify: Callable[[str], None]
) -> Iterator[tuple[Shot, float]]:
    """Each with the share of the footage that lies before it."""
    total_s, before_s = sum(each.duration_s for each in flight.segments), 0.0
    for segment in flight.segments:
        if segment.end_s > after_s + SAME_TIME_S:
            segment.locate(flight.folder)
            try:
                for shot in footage.shots_of(segment, after_s):
                    if shot.time_s > after_s + SAME_TIME_S:
                        yield shot, (before_s + shot.time_s - segment.start_s) / total_s
            except UserError as error:  # a damaged file must not cost the rest of the flight
                segment.locate(flight.folder)
                notify(str(error))
        before_s += segment.duration_s
