"""Hands a position to a ground team, and remembers how the operator likes to do that."""

from contextlib import suppress

from app.export.spots import Spot
from app.export.tak import send_spot
from app.geo.coordinates import FORMS, USUAL_FORM
from app.home.settings import Settings, TakServer, change_settings, read_settings
from detector.errors import UserError


def remembered() -> Settings:
    """Returns the settings, or their defaults. A damaged file must not hold up a hand-over."""
    with suppress(UserError):
        return read_settings()
    return Settings()


def remember(**changes: object) -> None:
    """Saves settings if it can. A full disk must not hold up a hand-over either."""
    with suppress(UserError):
        change_settings(**changes)


def coordinate_form() -> str:
    """Returns the key in `FORMS` of the format that the operator last chose."""
    form = remembered().coordinate_form
    return form if form in FORMS else USUAL_FORM


def send_to_tak(spot: Spot, server: TakServer, password: str = "") -> str:
    """Sends a spot and returns what to tell the operator. The server is then remembered."""
    outcome = send_spot(spot, server, password)
    remember(tak=server)
    return outcome
