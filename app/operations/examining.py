"""Examines a flight in passes, each of which adds to the ones before it.

A pass is written as a new examination. It takes over the poses and boxes of the earlier passes,
detects in the frames that its planner adds, and tracks through all of them in time order. The
earlier result stays on show until the new one is whole.
"""

from app.analysis.planning import ADAPTIVE, EVERY_FRAME, FIRST_PASS, PassPlanner
from app.flight.ingest.detection_sources import DetectionSource
from app.flight.review.new_finds import tracks_seen_live
from app.flight.store.edits import EditLog
from app.flight.store.examination import Examination
from app.flight.store.flight import Flight
from app.flight.store.labels import LabelLog
from app.flight.store.spans import clock_text, subtract
from app.operations.examination_pass import Pass
from app.operations.former_numbers import note_former_numbers, numbers_of_finds
from app.operations.linking import link_flight
from app.operations.surveying import resolve_survey
from app.system.threads.progress import Notify, Progress
from app.tracking.box_filter import LOWEST_SCORE
from detector.errors import UserError


def examine(
    flight: Flight,
    detection_source: DetectionSource,
    progress: Progress,
    notify: Notify,
    *,
    again: bool = False,
    planner: PassPlanner | None = None,
    on_renumbered: Notify = lambda message: None,
) -> None:
    """Makes a pass over the flight, or resumes the last one if it had this planner. With `again`
    it starts afresh instead of adding to a finished examination, as after mending a file."""
    planner = planner or _usual_planner(flight, detection_source, again)
    flight.reload()
    shown = flight.shown_examination()
    former = {} if shown else numbers_of_finds(flight)  # a first examination shows as it begins
    with flight.examining(detection_source.method, again=again, planner=planner) as examination:
        if not examination.finished:
            _make_pass(flight, examination, detection_source, progress, notify)
        if shown and shown.finished and shown.id != examination.id:
            former = numbers_of_finds(flight)  # only now, as the operator has gone on reviewing
    if message := note_former_numbers(flight, former):
        on_renumbered(message)


def lowest_score_for(flight: Flight) -> float:
    """Returns a score low enough for the operator's threshold, and to resume a stopped run."""
    stopped = [each.method.lowest_score for each in flight.examinations()[-1:] if not each.finished]
    return min(LOWEST_SCORE, flight.facts.threshold or LOWEST_SCORE, *stopped)


def _make_pass(
    flight: Flight,
    examination: Examination,
    detection_source: DetectionSource,
    progress: Progress,
    notify: Notify,
) -> None:
    with flight.footage() as footage, flight.footage() as revisited:
        Pass(flight, footage, revisited, examination, detection_source, progress, notify).run()
        _refuse_if_less_than_shown(flight, examination)
        link_flight(flight, examination, progress)
        resolve_survey(flight, footage, examination, detection_source, progress)
    examination.finish(_seen_live(flight, examination, progress))
    if names := detection_source.former_classes:  # or one class would be counted as two
        for log in (EditLog(flight.database), LabelLog(flight.database)):
            log.rename_classes(names)
    if examination.passes()[-1] == FIRST_PASS:
        return
    recorded = [span for each in flight.segments if not each.still for span in each.recorded]
    for start_s, end_s in subtract(recorded, examination.decoded_spans())[:3]:
        notify(
            f"{flight.segment_at(start_s).name} is damaged, so {clock_text(start_s, 1)} to "
            f"{clock_text(end_s, 1)} was not examined. Mend it, and examine it again."
        )


def _usual_planner(flight: Flight, source: DetectionSource, again: bool) -> PassPlanner:
    """Goes on as the flight's examination began, and never gives up a look at every frame."""
    own = flight.examinations_by(source.method)
    passes = own[-1].passes() if own else []
    if EVERY_FRAME in passes:
        return EVERY_FRAME
    if ADAPTIVE in passes and not again:
        return passes[-1]
    has_video = not all(each.still for each in flight.segments)
    can_plan = source.find_in_mosaic and (has_video or source.method.calibration)
    return ADAPTIVE if can_plan else EVERY_FRAME


def _refuse_if_less_than_shown(flight: Flight, examination: Examination) -> None:
    """A failing card reads as a damaged file, and that must not cost what was found before."""
    shown = flight.shown_examination()
    is_comparable = shown and shown.is_final and not examination.is_first_pass
    if shown and is_comparable and (lost := subtract(shown.spans(), examination.decoded_spans())):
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
    operators_threshold = flight.facts.threshold if flight.facts.examination == live.id else None
    threshold = operators_threshold or live.method.threshold
    return tracks_seen_live(examination, live, threshold, progress.begin("Picking out new finds"))
