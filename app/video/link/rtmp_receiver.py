"""Listens for controllers that push RTMP, and hands each to the link that has its stream key.

Each new connection does its handshake in a thread of its own, so one that stalls or talks nonsense
holds up nobody. A port is open only while a link is waiting on it.
"""

import contextlib
import functools
import hmac
import queue
import socket
import threading
import time
from collections.abc import Generator

from app.system.threads.progress import Notify
from app.video.link.ports import bound_socket
from app.video.link.protocol import POLL_S, Link, Packet, Stopped
from app.video.link.rtmp_session import RtmpSession
from detector.errors import UserError

RTMP_PORT = 1935
_MOST_HANDSHAKES = 32  # beyond this, the one that has taken longest is dropped
_HANDSHAKE_TIMEOUT_S = 10.0
_TAKEOVER_S = 0.7
_COMPLAIN_EVERY_S = 30.0

_receivers: dict[tuple[str, int], "_Receiver"] = {}
_receivers_lock = threading.Lock()


class ReceivedLink(Link):
    """A link that waits for a controller to push RTMP with one stream key."""

    waiting = "Waiting for the controller…"
    listens = True

    def __init__(self, host: str, port: int, key: str, notify: Notify) -> None:
        self.key = key.casefold()  # controllers' keyboards capitalise as they please
        self.notify = notify
        self._address = host, port
        self._admitted: queue.SimpleQueue[tuple[socket.socket, RtmpSession]] = queue.SimpleQueue()
        self._current: socket.socket | None = None
        self._heard_s = 0.0
        self._admission_lock = threading.Lock()

    def open(self) -> None:
        with _receivers_lock:
            receiver = _receivers.get(self._address) or _Receiver(*self._address)
            if any(link.key == self.key for link in receiver.links):
                raise UserError("Skytally is already waiting for a controller with that key.")
            _receivers[self._address], receiver.links = receiver, (*receiver.links, self)

    def close(self) -> None:
        with _receivers_lock:
            receiver = _receivers[self._address]
            receiver.links = tuple(link for link in receiver.links if link is not self)
            if not receiver.links:
                _receivers.pop(self._address).close()
        while not self._admitted.empty():
            self._admitted.get()[0].close()

    def interrupt(self) -> None:
        _hang_up(self._current)

    def admit(self, connection: socket.socket, session: RtmpSession) -> bool:
        """Accepts a sender in place of an old connection that has gone silent, as after a dropout.
        Returns False if the old one is still sending: then two controllers have the same key."""
        with self._admission_lock:
            if self._current:
                time.sleep(max(self._heard_s + _TAKEOVER_S - time.monotonic(), 0))
            if self._current and time.monotonic() - self._heard_s < _TAKEOVER_S / 2:
                return False
            session.answer(accepted=True)
            _hang_up(self._current)
            self._current, self._heard_s = connection, time.monotonic()
            self._admitted.put((connection, session))
        return True

    def receive(self, stopped: Stopped) -> Generator[Packet]:
        while self._admitted.empty():
            if stopped():
                return
            time.sleep(POLL_S / 5)
        connection, session = self._admitted.get()
        try:
            with connection, contextlib.suppress(OSError):
                for packet in session.packets():
                    self._heard_s = time.monotonic()
                    yield packet
        finally:
            if self._current is connection:
                self._current = None


class _Receiver:
    """One listening port, shared by the links that wait on it."""

    def __init__(self, host: str, port: int) -> None:
        self.links: tuple[ReceivedLink, ...] = ()
        self._listener = bound_socket(host, port, socket.SOCK_STREAM)
        self._listener.listen(2 * _MOST_HANDSHAKES)
        self._listener.settimeout(POLL_S)
        self._handshaking: dict[socket.socket, float] = {}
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
                    self._handshaking[connection] = time.monotonic()
                    handshake = functools.partial(self._handshake, connection, origin)
                    threading.Thread(target=handshake, name="skytally-caller", daemon=True).start()
                for age, (peer, since_s) in enumerate(reversed(self._handshaking.copy().items())):
                    if age >= _MOST_HANDSHAKES or time.monotonic() - since_s > _HANDSHAKE_TIMEOUT_S:
                        _hang_up(peer)
        for peer in self._handshaking.copy():
            _hang_up(peer)

    def _handshake(self, connection: socket.socket, origin: str) -> None:
        session, admitted = RtmpSession(connection), False
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            keys = [key.casefold().encode() for key in session.await_keys()]
            with _receivers_lock:  # the port opens a moment before its first link is listed
                links = self.links
            matches = (e for key in keys for e in links if hmac.compare_digest(e.key.encode(), key))
            link = next(matches, None)
            admitted = link is not None and link.admit(connection, session)
            if not admitted:
                wrong_key = "the wrong key. Check the end of its address"
                why = "a key that is in use" if link else wrong_key
                self._complain(f"A controller at {origin} was turned away for {why}.")
                session.answer(accepted=False)
        del self._handshaking[connection]
        if not admitted:
            connection.close()

    def _complain(self, message: str) -> None:
        if time.monotonic() - self._complained_s > _COMPLAIN_EVERY_S:
            self._complained_s = time.monotonic()
            for link in self.links[:1]:
                link.notify(message)


def _hang_up(connection: socket.socket | None) -> None:
    """Shuts a connection down. Unlike closing it, this is safe while another thread reads."""
    if connection:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
