"""Sends a spot to a TAK server or device, as one Cursor-on-Target event, or withdraws it."""

import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlsplit
from xml.etree.ElementTree import Element, SubElement, tostring

from app.export.spots import Spot
from app.export.xml_text import xml_text
from app.geo.projection import SIGMAS_PER_RADIUS
from app.home.settings import TakServer
from detector.errors import UserError

STALE_AFTER = timedelta(days=7)
_SPOT_MARKER, _DELETION = "b-m-p-s-m", "t-x-d-d"
_UNKNOWN = "9999999"
_RED = "-65536"  # ARGB as a signed integer
_MOST_NOTE_CHARACTERS = 1000  # so that any event fits in a datagram
_TIMEOUT_S, _REFUSAL_WAIT_S = 8.0, 1.0
_SCHEMES = ("udp", "tcp", "tls")


class TakAddress(NamedTuple):
    scheme: str
    host: str
    port: int


def read_address(text: str) -> TakAddress:
    with suppress(ValueError):
        parts = urlsplit(text.strip())
        has_more = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.scheme in _SCHEMES and parts.hostname and parts.port and not has_more:
            parts.hostname.encode("idna")  # which refuses an empty or overlong part of a name
            return TakAddress(parts.scheme, parts.hostname, parts.port)
    raise UserError(
        "Give the TAK address as udp://HOST:PORT, tcp://HOST:PORT or tls://HOST:PORT. "
        "Whoever runs your TAK server knows it."
    )


def cot_event(spot: Spot, now: datetime) -> bytes:
    if not (position := spot.position):
        raise UserError(f"{spot.name} has no position to send: {spot.why_unplaced}.")
    event = Element("event", _times(now), version="2.0", uid=spot.uid, type=_SPOT_MARKER, how="m-g")
    SubElement(
        event,
        "point",
        lat=f"{position.lat:.7f}",
        lon=f"{position.lon:.7f}",
        hae=_UNKNOWN,
        ce=f"{position.error_m / SIGMAS_PER_RADIUS:.1f}" if position.error_m else _UNKNOWN,
        le=_UNKNOWN,
    )
    seen = f"Seen {spot.seen:%Y-%m-%d %H:%M:%S (UTC%z)}." if spot.seen else ""
    remarks = [f"{position.text()}.", seen, spot.note[:_MOST_NOTE_CHARACTERS]]
    detail = SubElement(event, "detail")
    SubElement(detail, "contact", callsign=xml_text(spot.title))
    SubElement(detail, "remarks").text = xml_text(" ".join(filter(None, remarks)))
    SubElement(detail, "color", argb=_RED)
    SubElement(detail, "archive")  # so that a device keeps the marker when it is restarted
    return tostring(event, "utf-8", xml_declaration=True)


def deletion_event(spot: Spot, now: datetime) -> bytes:
    """Returns the event that takes a spot's marker off the maps. Its own point means nothing."""
    uid = f"{spot.uid}-withdrawn"
    event = Element("event", _times(now), version="2.0", uid=uid, type=_DELETION, how="m-g")
    SubElement(event, "point", lat="0", lon="0", hae=_UNKNOWN, ce=_UNKNOWN, le=_UNKNOWN)
    detail = SubElement(event, "detail")
    SubElement(detail, "link", uid=spot.uid, relation="none", type=_SPOT_MARKER)
    SubElement(detail, "__forcedelete")  # without this, ATAK only shows the marker as stale
    return tostring(event, "utf-8", xml_declaration=True)


def send_spot(spot: Spot, server: TakServer, password: str = "") -> str:
    """Sends the event, and returns a sentence that says how much is known of its arrival. It can
    take some seconds. `password` is that of the certificate's key."""
    return _send(cot_event(spot, datetime.now(UTC)), spot.name, server, password)


def withdraw_spot(spot: Spot, server: TakServer, password: str = "") -> str:
    """Asks for a spot's marker to be deleted. It is otherwise like `send_spot`."""
    event = deletion_event(spot, datetime.now(UTC))
    return _send(event, f"the withdrawal of {spot.name}", server, password)


def _send(event: bytes, what: str, server: TakServer, password: str) -> str:
    address = read_address(server.address)
    try:
        if address.scheme == "udp":
            _send_datagram(event, address)
            return f"Sent {what} by UDP, which cannot tell whether it arrived. Ask the team."
        _send_stream(event, address, _tls(server, password) if address.scheme == "tls" else None)
    except OSError as error:
        subject = what[:1].upper() + what[1:]
        raise UserError(f"{subject} was not sent. {_cause(error, address)}") from None
    return f"Sent {what} to {address.host}. TAK gives no receipt, so ask the team."


def _send_datagram(event: bytes, address: TakAddress) -> None:
    targets = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_DGRAM)
    # Nothing tells which of a name's addresses is listened on, and TAK mostly uses IPv4.
    family, kind, _, _, target = min(targets, key=lambda each: each[0] != socket.AF_INET)
    with socket.socket(family, kind) as link:
        link.sendto(event, target)


def _send_stream(event: bytes, address: TakAddress, tls: ssl.SSLContext | None) -> None:
    with (
        socket.create_connection((address.host, address.port), _TIMEOUT_S) as plain,
        tls.wrap_socket(plain, server_hostname=address.host) if tls else plain as link,
    ):
        link.sendall(event)
        # In TLS 1.3, a server's refusal of our certificate shows only when we next read.
        link.settimeout(_REFUSAL_WAIT_S)
        with suppress(TimeoutError):
            link.recv(65536)


def _tls(server: TakServer, password: str) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=server.authority or None)
    except OSError:
        raise UserError(f"{server.authority} cannot be read as a PEM certificate.") from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # a team's own authority seldom meets it
    try:
        if server.certificate:
            context.load_cert_chain(server.certificate, password=lambda: password)
    except OSError:
        raise UserError(
            f"{server.certificate} cannot be read. It must be a PEM file that holds your "
            "certificate and its key, and the password must be the key's."
        ) from None
    return context


def _cause(error: OSError, address: TakAddress) -> str:
    host = address.host
    if isinstance(error, socket.gaierror):
        return f"The name {host} is not known on this network. Check it, or give its IP address."
    if isinstance(error, TimeoutError):
        return f"{host} did not answer. Check the address, and that you are on its network."
    if isinstance(error, ConnectionRefusedError):
        return f"Nothing listens on port {address.port} of {host}. Check the address."
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {host} is not trusted ({error.verify_message.rstrip('.')}). "
            "Choose the server's authority, and use the name that is on its certificate."
        )
    if isinstance(error, ssl.SSLError | ConnectionError):
        return f"{host} ended the connection. Check whether it wants TLS, and your certificate."
    return f"{host} cannot be reached ({error.strerror}). Check that you are on its network."


def _times(now: datetime) -> dict[str, str]:
    return {"time": _utc(now), "start": _utc(now), "stale": _utc(now + STALE_AFTER)}


def _utc(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
