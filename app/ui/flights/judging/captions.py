"""Words and draws a sighting in the same way for every grid."""

from app.flight.review.review import Review
from app.ui.widgets.picture_grid import GridItem

_BADGES = {"confirmed": ("Confirmed", "good"), "dismissed": ("Dismissed", "muted")}


def sighting_item(review: Review, row: int, lines: tuple[str, ...]) -> GridItem:
    """Returns its crop with that caption, marked with its verdict or a suggested one."""
    standing = review.sightings.decision(row).standing
    badge = _BADGES.get(standing, ("", ""))
    if suggested := review.ranking.suggestion(row):
        word = suggested.class_name or ("real" if suggested.standing == "confirmed" else "false")
        badge, lines = (f"{word}?", "accent"), (*lines, suggestion_of(review, row))
    return GridItem(review.crop(row), lines, *badge, dimmed=standing == "dismissed")


def suggestion_of(review: Review, row: int) -> str:
    """Says which judged sighting this one looks like, or returns an empty text."""
    if not (suggested := review.ranking.suggestion(row)):
        return ""
    done = f"changed to {suggested.class_name}" if suggested.class_name else suggested.standing
    return f"It looks like #{review.sightings.number(suggested.like)}, which you {done}."


def title_of(review: Review, row: int) -> str:
    """Returns its number, its class and any finer name, as in "#12 car: van"."""
    name, kind = review.sightings.class_name(row), review.kind(row)
    finer = f": {kind}" if kind not in ("", name) else ""
    return f"#{review.sightings.number(row)} {name}{finer}"


def score_of(review: Review, row: int) -> str:
    """Returns the model's score, or else where the sighting came from. A clue has neither."""
    sightings, record = review.sightings, review.sightings.records[row]
    if drawn := sightings.drawn_box_behind(row):
        return "added" if drawn.added else "drawn"
    if sightings.is_clue[row]:
        return ""
    return f"{record['score']:.0%}" if record["id"] > 0 else "kept by you"


def moment_of(review: Review, row: int) -> str:
    return review.flight.name_of_moment(float(review.sightings.records["best_s"][row]))


def short_lines(review: Review, row: int) -> tuple[str, ...]:
    """Returns one short line for a small crop, and then the lines that only its tooltip shows."""
    sightings = review.sightings
    name = review.kind(row) if sightings.is_clue[row] else sightings.class_name(row)
    rest = f"#{sightings.number(row)}", moment_of(review, row), sightings.decision(row).note
    return f"{score_of(review, row)} {name}".strip(), *filter(None, rest)
