"""Gathers what helps the operator to judge a sighting: its look-alikes, and its other views."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.flight.review.likeness import appearances_from_crops
from app.flight.review.review import MOST_VERDICTS_AT_ONCE, Review, SightingRef
from app.flight.review.spot_views import SpotView, views_of_sighting, views_of_spot
from app.flight.store.edits import TimedBox
from app.flight.store.pictures import close_up
from app.flight.store.segments import MissingFootage
from app.system.threads.progress import Progress
from app.tracking.box_filter import BoxFilter
from detector.errors import UserError

_MOST_CROPS_COMPARED = 1000  # about ten seconds of the verifier


class Lookalikes(NamedTuple):
    found: list[SightingRef]
    """The most alike comes first. They do not include the examples."""
    uncompared: int
    """How many sightings could not be compared with the examples."""


def find_lookalikes(
    folder: Path, examples: Sequence[SightingRef], box_filter: BoxFilter, progress: Progress
) -> Lookalikes:
    """Finds the sightings of the examples' classes that look like them. It offers only those that
    pass the filter and have neither a verdict nor a note."""
    on_progress = progress.begin("Comparing the sightings")
    with Review(folder, locating=False) as review:
        sightings, rows = review.sightings, np.array(list(map(review.row_of, examples)))
        if (rows < 0).any():
            raise UserError("The sightings have just changed. Choose it again.")
        class_ids = sightings.records["class_id"]
        candidates = np.setdiff1d(sightings.listed(box_filter, "unreviewed"), rows)
        candidates = candidates[np.isin(class_ids[candidates], class_ids[rows])]
        candidates = candidates[[not sightings.decision(row).note for row in candidates]]
        confirmed = sightings.listed(BoxFilter(0), "confirmed")
        appearances = review.appearances
        if not appearances.known[rows].all():
            surest = candidates[np.argsort(-sightings.records["score"][candidates])]
            of_class = confirmed[np.isin(class_ids[confirmed], class_ids[rows])]
            compared = np.concatenate([rows, of_class, surest[:_MOST_CROPS_COMPARED]])
            appearances = appearances_from_crops(review, compared, on_progress)
        alike = appearances.like(rows, candidates, confirmed).tolist()
        refs = list(filter(None, map(review.ref, alike[: MOST_VERDICTS_AT_ONCE - len(rows)])))
        uncompared = int((~appearances.known[candidates]).sum())
        return Lookalikes(refs, uncompared)


def read_views(
    folder: Path,
    subject: SightingRef | TimedBox,
    size: tuple[int, int],
    on_views: Callable[[list[SpotView]], None],
    on_picture: Callable[[bytes], None],
    progress: Progress,
) -> None:
    """Finds every view of a sighting or a spot, and then cuts a picture of that size from each in
    turn. One whose file is missing gets no bytes."""
    on_progress = progress.begin("Finding every view")
    with Review(folder, locating=False) as review, review.flight.footage() as footage:
        if not isinstance(subject, SightingRef):
            views = views_of_spot(review, subject)
        else:
            row = review.row_of(subject)
            views = views_of_sighting(review, row) if row >= 0 else []
        on_views(views)
        for done, view in enumerate(views):
            on_progress(done / len(views))
            try:
                on_picture(close_up(footage.shot_at(view.time_s).pixels, view.xyxy, size))
            except MissingFootage:
                on_picture(b"")
