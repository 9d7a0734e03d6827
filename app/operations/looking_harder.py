"""Says which stretches of a flight have had every frame examined, and plans a pass over another."""

from app.analysis.planning import ADAPTIVE, EVERY_FRAME, Sampling
from app.flight.review.review import Review
from app.flight.store.examination import Method
from app.flight.store.spans import Span, intersect, subtract
from app.operations.model_choice import NextExamination, next_examination
from detector.errors import UserError


def every_frame_spans(review: Review) -> list[Span]:
    """Returns the stretches in which every frame that could be read has been searched."""
    examination, flight = review.examination, review.flight
    if not (examination and examination.is_final):
        return []
    asked_for = sorted(
        (each.from_s, flight.duration_s if each.to_s is None else each.to_s)
        for each in examination.passes()
        if isinstance(each, Sampling) and each.every == 1 and each.scale >= 1
    )
    return intersect([(0, flight.duration_s)], asked_for)


def can_look_harder(review: Review, in_use: Method | None) -> bool:
    """Returns whether the flight has whole results of the model in use to add to."""
    is_whole = review.examination and review.examination.is_final and not review.is_provisional
    if not (in_use and review.examination and is_whole):
        return False
    if review.flight.has_stills and ADAPTIVE not in review.examination.passes():
        return False  # all of each still was searched
    return next_examination(review, in_use) in (None, NextExamination.AGAIN)


def plan_harder_look(review: Review, marked: Span | None) -> Sampling:
    """Returns the planner that examines every frame of the marked range, or of the whole flight.
    A survey is always taken whole. Raises a UserError if that has been done."""
    marked = None if review.flight.only_stills else marked
    watched = review.examination.spans() if review.examination else []
    if not subtract(intersect(watched, [marked]) if marked else watched, every_frame_spans(review)):
        raise UserError(f"Every frame of this {'range' if marked else 'flight'} has been examined.")
    return Sampling(from_s=marked[0], to_s=marked[1]) if marked else EVERY_FRAME
