"""Chooses the sightings and bookmarks of one flight's report, and makes their pictures."""

from contextlib import suppress

import numpy as np

from app.counting.wording import counts_text
from app.export.blurring import PeopleBlur
from app.export.drawing import Canvas
from app.export.people_search import is_person
from app.export.request import Request
from app.export.tables import rows_in_range
from app.flight.review.review import Review
from app.flight.store.footage import Footage
from app.flight.store.pictures import crop_of, thumbnail_of
from app.flight.store.segments import MissingFootage
from app.system.threads.progress import OnProgress, part_of
from app.video.files import SAME_TIME_S
from detector.images import Picture

_FRAME_PX, _BOOKMARK_PX = 1000, 800
_MOST_CLUES = 30


class Selection:
    """What a report shows of one flight. Its pictures are blurred if the request says so."""

    def __init__(
        self,
        review: Review,
        request: Request,
        most_crops: int,
        most_bookmark_pictures: int,
        progress: OnProgress,
    ) -> None:
        self.review, self.request = review, request
        self.span = request.from_s, min(request.to_s, review.flight.duration_s)
        self.shown = rows_in_range(review, request)
        sightings, records = review.sightings, review.sightings.records
        is_clue = sightings.is_clue[self.shown]
        is_confirmed = np.isin(self.shown, sightings.listed(review.box_filter, "confirmed"))
        self.counted = self.shown[~is_clue]
        self.confirmed = sorted(self.shown[is_confirmed].tolist(), key=self._urgency)
        self.unconfirmed = self.shown[~is_confirmed & ~is_clue]
        self.clues = self.shown[~is_confirmed & is_clue]
        """These are the clues that have no verdict."""
        people = np.array(list(map(is_person, sightings.classes)), bool)[records["class_id"]]
        surest = np.lexsort((-records["score"][self.unconfirmed], ~people[self.unconfirmed]))
        first_clues = self.clues[np.argsort(records["sighting"][self.clues])][:_MOST_CLUES]
        pictured = [*self.confirmed, *first_clues.tolist(), *self.unconfirmed[surest].tolist()]
        self._pictured = pictured[:most_crops]
        self.bookmarks = sorted(
            (e for e in review.bookmarks.values() if self.span[0] <= e.time_s <= self.span[1]),
            key=lambda bookmark: bookmark.time_s,
        )
        self._bookmarks_s = [each.time_s for each in self.bookmarks[:most_bookmark_pictures]]
        self._blur: PeopleBlur | None = None
        self.crops = self._blurred_crops(progress) if request.blur_people else self._stored_crops()
        """The JPEG of each row that is to have a card."""

    @property
    def confirmed_text(self) -> str:
        """How many of each class are confirmed, such as "3 people, 1 car"."""
        names = list(map(self.review.sightings.class_name, self.confirmed))
        return counts_text({name: names.count(name) for name in names})

    def bookmark_pictures(self, progress: OnProgress) -> dict[float, bytes]:
        """Returns the frames of the first bookmarks by their times, but none of missing video."""
        pictures = {}
        with self.review.flight.footage() as footage:
            for done, time_s in enumerate(self._bookmarks_s):
                progress(done / len(self._bookmarks_s))
                with suppress(MissingFootage):
                    pictures[time_s] = thumbnail_of(self._frame(footage, time_s), _BOOKMARK_PX)
        return pictures

    def line_and_zone_pictures(self) -> list[bytes]:
        """Returns as few frames as show every line and zone, or none if the video is missing."""
        review = self.review
        pictures, left = [], list(review.lines_and_zones.values())
        with suppress(MissingFootage), review.flight.footage() as footage:
            while left:
                time_s = left.pop(0).time_s
                if frame := review.frame_near(time_s):
                    lines_and_zones = review.overlay(frame).lines_and_zones
                    Canvas(pixels := self._frame(footage, time_s)).lines_and_zones(lines_and_zones)
                    pictures.append(thumbnail_of(pixels, _FRAME_PX))
                    shown = {each.name for each in lines_and_zones if each.is_within(frame.size)}
                    left = [e for e in left if e.name not in shown and e.time_s != time_s]
        return pictures

    def _urgency(self, row: int) -> tuple[bool, int]:
        sightings = self.review.sightings
        return not is_person(sightings.class_name(row)), sightings.number(row)

    def _frame(self, footage: Footage, time_s: float) -> Picture:
        shot = footage.shot_at(time_s)
        pixels = shot.pixels.copy()
        if self._blur:
            self._blur.apply(pixels, shot.time_s)
        return pixels

    def _stored_crops(self) -> dict[int, bytes]:
        return {row: self.review.crop(row) for row in self._pictured}

    def _blurred_crops(self, progress: OnProgress) -> dict[int, bytes]:
        """Cuts the crops afresh from blurred footage, since a car's can show a person beside it.
        A find on the map gets none, because nothing says where in the picture to blur it. Nor does
        a clue, which would be blurred whole."""
        review, crops = self.review, dict.fromkeys(self._pictured, b"")
        records = review.sightings.records
        rows = np.array(list(filter(review.sightings.has_box, self._pictured)), int)
        rows = rows[~review.sightings.is_clue[rows]]
        crops_s = np.unique(records["best_s"][rows]).tolist()
        lines_s = [each.time_s for each in review.lines_and_zones.values()]
        spans = [(each, each + SAME_TIME_S) for each in (*crops_s, *lines_s, *self._bookmarks_s)]
        self._blur = PeopleBlur(review, spans, part_of(progress, 0, 0.8))
        with review.flight.footage() as footage:
            for done, time_s in enumerate(crops_s):
                progress(0.8 + 0.2 * done / len(crops_s))
                pixels = self._frame(footage, time_s)
                for row in rows[records["best_s"][rows] == time_s].tolist():
                    crops[row] = crop_of(pixels, records["best_xyxy"][row])
        return crops
