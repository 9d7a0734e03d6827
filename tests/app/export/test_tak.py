import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from xml.etree.ElementTree import fromstring

import pytest

from app.export import tak
from app.export.spots import Spot, spot_of
from app.flight.review.review import Review
from app.geo.position import Position
from app.geo.projection import NoPositionReason
from app.home.settings import TakServer, read_settings
from app.operations.hand_over import send_to_tak
from detector.errors import UserError
from tests.support.tools import require_program

NOTE = '</remarks><a b="&"> 药 Ольга'
POSITION = Position(-51.6000123, -69.2, 4.9, NoPositionReason.NONE, 0, moving=False)
SPOT = Spot(POSITION, '#3 "person"', note=NOTE + "\x07")


def receive(listener, tls=None):
    link = listener.accept()[0]
    with link, tls.wrap_socket(link, server_side=True) if tls else link as stream:
        return stream.recv(65536)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        yield server


def test_an_event_says_what_is_known_and_keeps_text_as_text():
    now = datetime(2026, 6, 1, 10, tzinfo=UTC)
    event = fromstring(tak.cot_event(SPOT, now))
    assert event.find("point").attrib == {
        "lat": "-51.6000123", "lon": "-69.2000000", "hae": "9999999", "ce": "2.0", "le": "9999999",
    }  # fmt: skip
    assert event.get("time") == event.get("start") == "2026-06-01T10:00:00.000Z"
    assert datetime.fromisoformat(event.get("stale")) > now + timedelta(days=1)
    assert event.find("detail/contact").get("callsign") == SPOT.name
    assert NOTE in event.findtext("detail/remarks")

    aircraft = replace(POSITION, error_m=None, no_position_reason=NoPositionReason.ANGLES)
    event = fromstring(tak.cot_event(replace(SPOT, position=aircraft), now))
    assert event.find("point").get("ce") == "9999999"
    assert event.find("detail/contact").get("callsign").startswith("AIRCRAFT")
    with pytest.raises(UserError, match="no position to send"):
        tak.cot_event(Spot(None), now)


def test_a_sighting_keeps_its_uid_through_edits(tilted):
    with Review(tilted) as review:
        uids = [spot_of(review, row).uid for row in range(3)]
        review.decide(0, "confirmed", "person")
        review.write_note(review.sightings.anchor(1), NOTE)
    with Review(tilted) as review:
        assert [spot_of(review, row).uid for row in range(3)] == uids
    assert len(set(uids)) == 3


@pytest.mark.parametrize(
    "text",
    [
        "",
        "host:1",
        "udp://host",
        "http://host:1",
        "tcp://host:99999",
        "tcp://a:b@c:1",
        "udp://a..b:1",
    ],
)
def test_what_is_no_address_is_refused(text):
    with pytest.raises(UserError, match="udp://HOST:PORT"):
        tak.read_address(text)


def test_udp_arrives_and_claims_no_delivery():
    assert not read_settings().tak.address
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(20)
        server = TakServer(f" UDP://127.0.0.1:{receiver.getsockname()[1]}/ ")
        assert "cannot tell whether it arrived" in send_to_tak(SPOT, server)
        assert fromstring(receiver.recv(65536)).get("uid") == SPOT.uid
    assert read_settings().tak == server


def test_tcp_arrives_or_says_why_not(listener):
    server = TakServer(f"tcp://127.0.0.1:{listener.getsockname()[1]}")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(receive, listener)
        assert send_to_tak(SPOT, server).startswith("Sent")
    assert fromstring(received.result()).get("uid") == SPOT.uid
    listener.close()
    with pytest.raises(UserError, match=r"was not sent\. Nothing listens"):
        send_to_tak(SPOT, server)


def test_tls_needs_both_sides_to_trust_each_other(listener, tmp_path):
    def certificate(name, *options):
        key, public = tmp_path / f"{name}.key", tmp_path / f"{name}.crt"
        command = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj"]
        files = "-keyout", key, "-out", public
        openssl = require_program("openssl")
        subprocess.run([openssl, *command, f"/CN={name}", *files, *options], check=True)
        (both := tmp_path / f"{name}.pem").write_text(public.read_text() + key.read_text())
        return str(both)

    theirs = certificate("server", "-nodes", "-addext", "subjectAltName=IP:127.0.0.1")
    ours = certificate("operator", "-passout", "pass:secret")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=ours)
    context.load_cert_chain(theirs)
    context.verify_mode = ssl.CERT_REQUIRED
    server = TakServer(f"tls://127.0.0.1:{listener.getsockname()[1]}", ours, theirs)

    with pytest.raises(UserError, match="password"):
        send_to_tak(SPOT, server, "wrong")
    with ThreadPoolExecutor(1) as pool:
        for lacking, cause in (
            (TakServer(server.address, ours), "is not trusted"),
            (TakServer(server.address, "", theirs), "ended the connection"),
        ):
            pool.submit(receive, listener, context)
            with pytest.raises(UserError, match=cause):
                send_to_tak(SPOT, lacking, "secret")
        received = pool.submit(receive, listener, context)
        send_to_tak(SPOT, server, "secret")
    assert fromstring(received.result()).get("uid") == SPOT.uid
