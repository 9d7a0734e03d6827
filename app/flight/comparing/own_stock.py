"""Tells one flight's stock from what only passed, by the rules that a comparison uses."""

import numpy as np

from app.flight.comparing.looks import Looker, portray, searches_for
from app.flight.comparing.outcomes import Side, leave_out_doubles, leave_out_what_passed
from app.flight.comparing.places import places_in_own
from app.flight.comparing.stock import Stock
from app.flight.sites.ground import FlightGround
from app.system.threads.progress import OnProgress, part_of


def rows_left_out(stock: Stock, progress: OnProgress) -> np.ndarray:
    """Returns the rows of the sightings that passed or are second counts. It reads the footage only
    where the flight showed an object's spot without counting it there."""
    places = places_in_own(stock, FlightGround(stock.review))
    places = {row: own for row, own in places.items() if own}
    wanted = [each for each in stock.standing if each.row in places]
    searches = searches_for(portray(stock, wanted, part_of(progress, 0, 0.5)), places)
    looker = Looker(stock, detect=None, embed=bool(stock.method.verifier))
    looker.take(list(searches.values()), part_of(progress, 0.5, 1))
    side = Side(stock, {}, searches, {})
    leave_out_what_passed(side)
    leave_out_doubles(side)
    return np.array(list(side.left_out), int)
