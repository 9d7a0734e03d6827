"""What stands in an export's way, as far as can be told before it has a file name."""

from collections.abc import Sequence

from app.export.request import Kind
from app.flight.library import Summary
from app.flight.review.review import Review


def unmet_precondition(
    kind: Kind, review: Review, others: Sequence[Summary], *, ranged: bool
) -> str:
    """Empty if nothing does."""
    if kind.is_picture:
        return ""
    if not review.examination:
        return "This flight has not been examined. Do that first."
    if others and ranged:
        return "A range applies to one flight. Choose the whole flight, or untick the others."
    if kind is Kind.COUNTS:
        if not review.lines_and_zones:
            return "This flight has no lines or zones. Draw one first, with L or Z."
        for name in (each.facts.name for each in others if each.facts and not each.marker_count):
            return f"{name} has no lines or zones. Open it, and copy them from this flight."
    return ""
