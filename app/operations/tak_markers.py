"""Remembers which markers went to TAK, and withdraws each when its find is dismissed."""

import threading
from collections.abc import Callable, Collection
from typing import NamedTuple

from app.export.spots import Spot
from app.export.tak import withdraw_spot
from app.flight.review.review import Review
from app.home.failures import describe_failure
from app.home.settings import TakServer
from app.operations.hand_over import send_to_tak
from app.system.threads.progress import Notify


class _Sent(NamedTuple):
    spot: Spot
    server: TakServer
    password: str


class TakMarkers:
    """The markers that were sent since Skytally started. Any thread may use it."""

    def __init__(self, tell: Notify, warn: Notify) -> None:
        """These are called from another thread, when a withdrawal has been sent or has failed."""
        self._tell, self._warn = tell, warn
        self._sent: dict[tuple[str, str], _Sent] = {}
        """By the spot's uid and the server's address."""
        self._sending = threading.Lock()  # so that no withdrawal overtakes its marker

    def send(self, spot: Spot, server: TakServer, password: str = "") -> str:
        """Sends a spot, and returns what to tell the operator. It can take some seconds."""
        key = spot.uid, server.address
        earlier = self._sent.get(key)
        self._sent[key] = _Sent(spot, server, password)  # it may be dismissed on the way
        with self._sending:
            try:
                return send_to_tak(spot, server, password)
            except Exception:
                self._sent.pop(key, None)
                self._sent.update({key: earlier} if earlier else {})
                raise

    def withdraw(self, spot: Spot, server: TakServer, password: str = "") -> str:
        """Withdraws a spot from a server, whenever it was sent. It is otherwise like `send`."""
        with self._sending:
            outcome = withdraw_spot(spot, server, password)
            self._sent.pop((spot.uid, server.address), None)
        return outcome

    def withdraw_dismissed(self, uids: Collection[str]) -> None:
        """Starts to withdraw those that were sent, each from wherever it went."""
        if keys := [key for key in self._sent.copy() if key[0] in uids]:
            threading.Thread(target=self._withdraw, args=(keys,), name="tak", daemon=True).start()

    def before_edit(self, review: Review) -> Callable[[Review], None]:
        """Returns a function to call once the sightings show the edit. That withdraws the markers
        of those that it dismissed or removed."""
        before, examination = self._standings(review), review.flight.facts.examination

        def after_edit(edited: Review) -> None:
            # A sighting that a new examination has missed was not removed by the operator.
            missing = "dismissed" if edited.flight.facts.examination == examination else ""
            after = self._standings(edited)
            standing = [uid for uid in before if before[uid] != "dismissed"]
            self.withdraw_dismissed([e for e in standing if after.get(e, missing) == "dismissed"])

        return after_edit

    def _standings(self, review: Review) -> dict[str, str]:
        """Returns the verdict on each of the flight's sightings that has a marker, by its uid."""
        rows = {
            spot.uid: review.row_at(spot.stored_as[1])
            for spot, _, _ in self._sent.copy().values()
            if spot.stored_as and spot.stored_as[0] == review.flight.facts.id
        }
        decision = review.sightings.decision
        return {uid: decision(row).standing for uid, row in rows.items() if row >= 0}

    def _withdraw(self, keys: list[tuple[str, str]]) -> None:
        for key in keys:
            with self._sending:
                if sent := self._sent.pop(key, None):
                    try:
                        self._tell(withdraw_spot(*sent))
                    except Exception as error:  # the operator must hear of any failure
                        self._sent[key] = sent
                        self._warn(
                            f"{sent.spot.name} is still on the team's TAK maps, so tell them. "
                            f"{describe_failure(error)}"
                        )
