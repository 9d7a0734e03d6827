"""Listens for controllers that push RTMP, and hands each to the feed whose key it knows.

Every caller is greeted by a thread of its own, so one that stalls or talks nonsense holds up
nobody. A port is open only while a feed is waiting on it.
"""

import contextlib
import hmac
import queue
import socket
import threading
import time
from collections.abc import Callable, Generator

from app.video.link.ports import bound_socket
from app.video.link.protocol import POLL_S, Link, Piece, Stopped
from app.video.link.rtmp_session import RtmpSession
from detector.errors import UserError

RTMP_PORT = 1935
_MOST_CALLERS = 32  # beyond this, the one that has taken longest is dropped
_GREETING_S = 10.0
_TAKEOVER_S = 0.7
_COMPLAIN_EVERY_S = 30.0

_receivers: dict[tuple[str, int], "_Receiver"] = {}
_registry = threading.Lock()


class ReceivedLink(Link):
    waiting = "Waiting for the controller…"
    listens = True

    def __init__(self, host: str, port: int, key: str, notify: Callable[[str], None]) -> None:
        self.key = key.casefold()  # controllers' keyboards capitalise as they please
        self.notify = notify
        self._where = host, port
        self._admitted: queue.SimpleQueue[tuple[socket.socket, RtmpSession]] = queue.SimpleQueue()
        self._current: socket.socket | None = None
        self._heard_s = 0.0
        self._door = threading.Lock()

    def open(self) -> None:
        with _registry:
            receiver = _receivers.get(self._where) or _Receiver(*self._where)
            if any(link.key == self.key for link in receiver.links):
                raise UserError("Skytally is already waiting for a controller with that key.")
            _receivers[self._where], receiver.links = receiver, (*receiver.links, self)

    def close(self) -> None:
        with _registry:
            receiver = _receivers[self._where]
            receiver.links = tuple(link for link in receiver.links if link is not self)
            if not receiver.links:
                _receivers.pop(self._where).close()
        while not self._admitted.empty():
            self._admitted.get()[0].close()

    def interrupt(self) -> None:
        _hang_up(self._current)

    def admit(self, connection: socket.socket, session: RtmpSession) -> bool:
        """After a dropout the old connection lingers, silent, and must give way. One that is still
        sending is another controller with the same key, and keeps its place."""
        with self._door:
            time.sleep(max(self._heard_s + _TAKEOVER_S - time.monotonic(), 0) * bool(self._current))
            if self._current and time.monotonic() - self._heard_s < _TAKEOVER_S / 2:
                return False
            session.answer(welcome=True)
            _hang_up(self._current)
            self._current, self._heard_s = connection, time.monotonic()
            self._admitted.put((connection, session))
        return True

    def receive(self, stopped: Stopped) -> Generator[Piece]:
        while self._admitted.empty():
            if stopped():
                return
            time.sleep(POLL_S / 5)
        connection, session = self._admitted.get()
        try:
            with connection, contextlib.suppress(OSError):
                for piece in session.pieces():
                    self._heard_s = time.monotonic()
                    yield piece
        finally:
            if self._current is connection:
                self._current = None


class _Receiver:
    def __init__(self, host: str, port: int) -> None:
        self.links: tuple[ReceivedLink, ...] = ()
        self._listener = bound_socket(host, port, socket.SOCK_STREAM)
        self._listener.listen(2 * _MOST_CALLERS)
        self._listener.settimeout(POLL_S)
        self._callers: dict[socket.socket, float] = {}
        self._complained_s = -_COMPLAIN_EVERY_S
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._listen, name="skytally-rtmp", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _listen(self) -> None:
        with self._listener:
            while not self._closing.is_set():
                with contextlib.suppress(OSError):
                    connection, (origin, _) = self._listener.accept()
                    self._callers[connection] = time.monotonic()
                    greeting = threading.Thread(
                        target=self._greet, args=(connection, origin), name="skytally-caller"
                    )
                    greeting.daemon = True
                    greeting.start()
                for age, (caller, since_s) in enumerate(reversed(self._callers.copy().items())):
                    if age >= _MOST_CALLERS or time.monotonic() - since_s > _GREETING_S:
                        _hang_up(caller)
        for caller in self._callers.copy():
            _hang_up(caller)

    def _greet(self, connection: socket.socket, origin: str) -> None:
        session, admitted = RtmpSession(connection), False
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            keys = [key.casefold().encode() for key in session.await_keys()]
            with _registry:  # the port opens a moment before its first link is listed
                links = self.links
            matches = (e for key in keys for e in links if hmac.compare_digest(e.key.encode(), key))
            link = next(matches, None)
            admitted = link is not None and link.admit(connection, session)
            if not admitted:
                why = (
                    "a key that is in use"
                    if link
                    else "the wrong key. Check the end of its address"
                )
                self._complain(f"A controller at {origin} was turned away for {why}.")
                session.answer(welcome=False)
        del self._callers[connection]
        if not admitted:
            connection.close()

    def _complain(self, message: str) -> None:
        if time.monotonic() - self._complained_s > _COMPLAIN_EVERY_S:
            self._complained_s = time.monotonic()
            for link in self.links[:1]:
                link.notify(message)


def _hang_up(connection: socket.socket | None) -> None:
    """Unlike closing it, this is safe while another thread reads."""
    if connection:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
