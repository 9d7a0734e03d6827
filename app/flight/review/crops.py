"""Finds the crop that shows a sighting, wherever that is stored."""

import numpy as np

from app.flight.geolocation.positions import Positions
from app.flight.review.clues import (
    FIRST_CLUE_TRACK,
    FIRST_KEPT_CLUE_TRACK,
)
from app.flight.review.drawn import FIRST_DRAWN_TRACK
from app.flight.review.pointing import view_of_ground
from app.flight.review.saving import EditableFlight
from app.flight.review.split_examination import FIRST_CUT_TRACK
from app.flight.store.clues import read_clue_crop
from app.flight.store.edits import (
    AddedSighting,
    TimedBox,
)


class PicturedFlight(EditableFlight):
    """An editable flight that also gives a picture of each sighting."""

    def reload(self, located: Positions | None = None) -> None:
        self._ground_views: dict[AddedSighting, TimedBox | None] = {}
        super().reload(located)

    def crop(self, row: int) -> bytes:
        """Returns a JPEG of the sighting's clearest view."""
        if judged := self.sightings.clue(row):
            if judged.track >= FIRST_KEPT_CLUE_TRACK:
                return self._log.crop(judged.track - FIRST_KEPT_CLUE_TRACK)
            return read_clue_crop(self.flight, judged.track - FIRST_CLUE_TRACK)
        if (edit_id := self.sightings.edit_behind(row)) is not None:
            return self._log.crop(edit_id)
        if drawn := self.sightings.drawn_box_behind(row):
            view = self.pictured_view(row)
            return self._log.crop(drawn.edit_id) or (self.propagation.crop(*view) if view else b"")
        return self.crop_of_track(self.sightings.records[row])

    def pictured_view(self, row: int) -> TimedBox | None:
        """Returns the view that a sighting's crop shows. For a find on the map, that is the ground
        within its radius, or None if no picture shows that."""
        drawn = self.sightings.drawn_box_behind(row)
        if not (drawn and (find := drawn.added) and find.position and not find.xyxy):
            return drawn.anchor.view if drawn else self.sightings.clearest_view(row).view
        if find not in self._ground_views:
            self._ground_views[find] = view_of_ground(
                self.flight, self.positions.camera_poses, find.position, find.error_m
            )
        return self._ground_views[find]

    def crop_of_track(self, track: np.ndarray) -> bytes:
        """Returns a JPEG of a TRACK record's clearest view. For a track that the operator made, it
        returns its sighting's."""
        track_id = int(track["id"])
        is_clue = self.sightings.clues.of_track(track_id)
        if is_clue or not (self.examination and 0 < track_id < FIRST_DRAWN_TRACK):
            return self.crop(self.sightings.row_of_track(track_id))
        if (crop := self.examination.crop(track_id)) or track_id < FIRST_CUT_TRACK:
            return crop
        return self.propagation.crop(*self.sightings.view_of(track).view)
