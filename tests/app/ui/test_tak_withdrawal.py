import socket
from xml.etree.ElementTree import fromstring

import pytest

from app.export.spots import Spot, spot_of
from app.flight.store.edits import Anchor
from app.geo.position import Position
from app.geo.projection import NoPositionReason
from app.home.settings import TakServer
from app.operations.finds import add_on_map, remove_find
from app.operations.hand_over import remember
from app.operations.tak_markers import TakMarkers
from app.ui.hand_over.tak_dialog import TakDialog

POSITION = Position(-51.6, -69.2, 5, NoPositionReason.NONE, 0, False)


class Team:
    """A TAK device on loopback, which keeps the uids of the markers on its map."""

    def __init__(self, link):
        self._link, self.events, self._markers = link, 0, set()
        link.bind(("127.0.0.1", 0))
        link.setblocking(False)
        self.server = TakServer(f"udp://127.0.0.1:{link.getsockname()[1]}")

    def shows(self, *spots):
        while True:
            try:
                event = fromstring(self._link.recv(65536))
            except BlockingIOError:
                return self._markers == {spot.uid for spot in spots}
            self.events += 1
            if event.get("type") != "t-x-d-d":
                self._markers.add(event.get("uid"))
            elif event.find("detail/__forcedelete") is not None:
                self._markers.discard(event.find("detail/link").get("uid"))


@pytest.fixture
def team():
    with socket.socket(type=socket.SOCK_DGRAM) as link:
        yield Team(link)


def test_a_dismissed_or_removed_find_is_withdrawn_from_where_it_was_sent(
    open_page, tilted, team, until
):
    flight = open_page(tilted).flight
    flight.change(lambda review: add_on_map(review, POSITION, "person"))
    until(lambda: not flight.is_behind)
    review = flight.review
    added = review.row_at(review.drawn[0].anchor)
    cars = [row for row in range(4) if row != added]
    first, second, unsent, find = (spot_of(review, row) for row in (*cars[:3], added))
    for spot in (first, second, find):
        flight.controller.markers.send(spot, team.server)
    until(lambda: team.shows(first, second, find))

    def decide(spot, standing):
        flight.change(lambda review: review.decide(review.row_at(spot.stored_as[1]), standing))

    with socket.socket(type=socket.SOCK_DGRAM) as link:
        other = Team(link)
        remember(tak=other.server)
        decide(second, "confirmed")
        decide(unsent, "dismissed")
        decide(first, "dismissed")
        until(lambda: team.shows(second, find))
        flight.change(lambda review: remove_find(review, review.row_at(find.stored_as[1])))
        until(lambda: team.shows(second))
        assert other.shows() and (team.events, other.events) == (5, 0)


def test_the_dialog_withdraws_a_marker_from_before_a_restart(qtbot, team, until):
    spot = Spot(POSITION, "#3 person", stored_as=("flight", Anchor(0, (0, 0, 9, 9), "person")))
    TakMarkers(print, print).send(spot, team.server)
    until(lambda: team.shows(spot))
    qtbot.addWidget(dialog := TakDialog(None, TakMarkers(print, print), spot))
    dialog.show()
    dialog.withdraw.click()
    until(lambda: team.shows() and "withdrawal of #3 person" in dialog.outcome.text())


def test_the_operator_is_warned_if_a_withdrawal_fails(until):
    spot, warnings = Spot(POSITION, "#3 person"), []
    markers = TakMarkers(print, warnings.append)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
        markers.send(spot, TakServer(f"tcp://127.0.0.1:{address[1]}"))
    markers.withdraw_dismissed([spot.uid])
    until(lambda: warnings)
    assert warnings[0].startswith("#3 person is still on the team's TAK maps")
