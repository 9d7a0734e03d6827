"""Saves and undoes edits, and applies each in the quickest way that is right."""

from collections.abc import Sequence

from app.counting.lines_and_zones import LineOrZone
from app.flight.review.clues import (
    is_clue_edit,
)
from app.flight.review.rebuilding import RebuiltFlight, shapes_sightings
from app.flight.store.edits import (
    Edit,
    Merge,
    Note,
    Removal,
    Verdict,
    anchors_of,
)
from app.flight.store.records import encode
from detector.errors import UserError

_MOST_APPLIED_IN_PLACE = 100  # more would stall the window, which can rebuild in another thread


class EditableFlight(RebuiltFlight):
    """A rebuilt flight that also takes new edits."""

    @property
    def edits_checksum(self) -> int:
        """A number that changes with every edit that is saved."""
        return self._log.checksum()

    @property
    def is_outdated(self) -> bool:
        """Whether it lacks an edit or a new result, as when another window has saved one."""
        shown = self.flight.database.value("SELECT value FROM facts WHERE name = 'examination'")
        return self.edits_checksum != self._checksum or shown != encode(
            self.flight.facts.examination
        )

    def save_filter(self) -> None:
        """Saves the threshold and the hidden classes with the flight."""
        self.flight.change(threshold=self.box_filter.threshold, hidden=self.box_filter.hidden)

    def edit(self, edit: Edit, crop: bytes = b"") -> None:
        """Saves an edit and applies it. The crop shows its sighting if a later model misses it."""
        taken_names = {each.name for each in self.lines_and_zones.values()}
        if isinstance(edit, LineOrZone) and edit.name in taken_names:
            raise UserError(f"There is already a line or zone called {edit.name}.")
        if isinstance(edit, Merge) and any(each.clue for each in anchors_of(edit)):
            raise UserError("A clue cannot be merged. Dismiss it, or give it a class first.")
        self.save_step([(edit, crop)])

    def undo(self, *, redo: bool = False) -> Edit | None:
        """Undoes the last step, or redoes the last undone one, and returns its first edit."""
        edit = self._log.redo() if redo else self._log.undo()
        if edit:
            self._rebuild_or_defer()
        return edit

    def save_step(self, step: Sequence[tuple[Edit, bytes]]) -> None:
        """Saves edits, each with its crop, and applies them. For one undo to take back all, those
        after the first must be marked `with_previous`."""
        ids, edits = self._log.add_all(step), [edit for edit, _ in step]
        checksum = self._log.checksum()
        # Other threads can edit too.
        is_only_change = checksum == self._checksum + sum(ids) and not self.needs_rebuild
        is_quick = is_only_change and len(edits) <= _MOST_APPLIED_IN_PLACE
        removes_find = any(isinstance(e, Removal) and e.edit in self._sighting_edits for e in edits)
        shaping = {i: edit for i, edit in zip(ids, edits, strict=True) if shapes_sightings(edit)}
        if is_only_change and not (removes_find or shaping):
            self._read_edits()
        elif is_quick and shaping and all(map(self._apply_alone, shaping, shaping.values())):
            self._checksum = checksum
            if len(shaping) < len(edits):
                self._read_edits()
        else:
            self._rebuild_or_defer()

    def _apply_alone(self, edit_id: int, edit: Edit) -> bool:
        """Applies a verdict or a note in place if it can change only its own sighting, which is
        far quicker than building them all again. Returns whether it could."""
        if isinstance(edit, Verdict | Note) and edit.anchor.clue:
            return is_clue_edit(edit) and self.sightings.apply_to_clue(edit_id, edit)
        if not (isinstance(edit, Verdict | Note) and (search := self._search)):
            return False
        if self.sightings.is_already_confirmed(edit):
            return True
        stands_alone = self.identities.stands_alone(edit.anchor.view, search)
        return stands_alone and self.sightings.apply_alone(edit_id, edit, search)
