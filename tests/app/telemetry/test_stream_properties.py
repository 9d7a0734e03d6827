"""Fuzzes the binary decoders. Checksums are made right again, so that damage gets past them."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.simulation.telemetry_encoders import (
    AircraftState,
    encode_klv,
    encode_mavlink,
    encode_sei,
    klv_items,
    klv_packet,
    mavlink_frame,
    sei_nal,
)
from app.telemetry.mavlink_logs import read_tlog
from app.telemetry.streams.djmd import DjmdDecoder
from app.telemetry.streams.klv import KEY, MAX_PACKET_BYTES, KlvDecoder
from app.telemetry.streams.mavlink import MavlinkDecoder
from app.telemetry.streams.mavlink_frames import Kind
from app.telemetry.streams.sei import SeiDecoder
from app.telemetry.wgs84 import offset_m, wrapped
from tests.support.carriers import djmd_packet
from tests.support.mangling import mangled
from tests.support.strategies import floats

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
fuzzed = settings(max_examples=60)
STATE = AircraftState(-33.9, 18.4, 60, 100, -50, 70, pan_deg=30)
SEI_JSON = encode_sei(STATE, as_json=True).partition(b"{")[2][:-1].decode()
# The last three are a float's infinity, NaN and largest value.
_TRAPS = b"", b"\0" * 4, b"\xff" * 9, b"\x80", b"\0\0\x80\x7f", b"\0\0\xc0\x7f", b"\xff\xff\x7f\x7f"
pieces = st.sampled_from(_TRAPS) | st.binary(max_size=8)
states = st.builds(
    AircraftState,
    *(floats(*limits) for limits in [(-85, 85), (1, 180), (0, 900), (0, 360), (-90, -1), (5, 120)]),
    pan_deg=floats(-180, 180),
    aspect=st.sampled_from([4 / 3, 16 / 9]),
    ground_m=floats(-400, 4000),
)


@st.composite
def damaged(draw, data):
    data = bytearray(data)
    for at, piece, keeps_length in draw(
        st.lists(st.tuples(st.integers(0, len(data)), pieces, st.booleans()), max_size=4)
    ):
        data[at : at + (len(piece) if keeps_length else 1)] = piece
    return bytes(data[: draw(st.none() | st.none() | st.integers(0, len(data)))])


@st.composite
def mavlink_frames(draw):
    kind, sender = draw(st.sampled_from(Kind)), draw(st.sampled_from([(1, 1), (1, 154), (2, 1)]))
    return mavlink_frame(kind, b"".join(draw(st.lists(pieces, max_size=14))), *sender)


def check_possible(samples):
    assert np.isfinite(samples["time_s"]).all()
    assert (np.isnan(samples["lat"]) == np.isnan(samples["lon"])).all()
    most = {"lat": 90, "lon": 180, "height_m": 1e4, "pitch_deg": 180, "yaw_deg": 180}
    for name, limit in (most | {"roll_deg": 180, "focal_35mm": 1e4}).items():
        assert not (np.abs(samples[name]) > limit).any()


def check_gives(samples, state):
    (sample,) = samples
    assert abs(offset_m(*state[:2], sample["lat"], sample["lon"])) < 0.02
    assert sample["height_m"] == pytest.approx(state.height_m, abs=0.31)
    assert abs(wrapped(sample["yaw_deg"] + sample["roll_deg"] - state.yaw_deg)) < 0.02
    assert sample["pitch_deg"] == pytest.approx(state.pitch_deg, abs=0.01)
    assert sample["focal_35mm"] == pytest.approx(43.27 / 1.25 / state.view_size[0], rel=0.002)


def in_pieces(decoder, data, size):
    cuts = range(0, len(data), size)
    return np.concatenate([decoder.decode(data[at : at + size], 0) for at in cuts])


@fuzzed
@given(states, st.sampled_from(["h264", "hevc"]), st.booleans(), st.integers(9, 200))
def test_each_form_gives_back_what_was_sent_however_it_is_cut(state, codec, as_json, size):
    check_gives(SeiDecoder().decode([encode_sei(state, codec, as_json=as_json)], codec, 0), state)
    check_gives(in_pieces(KlvDecoder(), encode_klv(state, 0), size), state)
    check_gives(in_pieces(MavlinkDecoder(), b"".join(encode_mavlink(state, 1)), size), state)


@fuzzed
@given(damaged(encode_sei(STATE)), mangled("{" + SEI_JSON))
def test_damaged_sei(nal, text):
    decoder = SeiDecoder()
    for each in (nal, sei_nal(text.encode())):
        check_possible(decoder.decode([each], "h264", 0))
    check_gives(decoder.decode([encode_sei(STATE)], "h264", 0), STATE)


def test_json_that_is_nested_too_deeply():
    nal = sei_nal(b'{"a":' + b"[" * 20_000 + b"]" * 20_000 + b"}")
    assert not len(SeiDecoder().decode([nal], "h264", 0))


@fuzzed
@given(damaged(encode_klv(STATE, 0)), st.dictionaries(st.integers(2, 140), pieces, max_size=12))
def test_damaged_klv(packet, changes):
    check_possible(KlvDecoder().decode(klv_packet(klv_items(STATE, 0) | changes), 0))
    check_gives(KlvDecoder().decode(packet + encode_klv(STATE, 0), 0)[-1:], STATE)


@fuzzed
@given(damaged(b"".join(encode_mavlink(STATE, 1))), st.lists(mavlink_frames(), max_size=6), pieces)
def test_damaged_mavlink(datagram, frames, stamp):
    frames = [*frames, encode_mavlink(STATE, 1)[-1]]
    check_possible(MavlinkDecoder().decode(b"".join(frames), 0))
    check_possible(read_tlog(b"".join(stamp + frame for frame in frames) + datagram).samples)
    whole = b"".join(encode_mavlink(STATE, 2))
    check_gives(MavlinkDecoder().decode(datagram + whole, 0)[-1:], STATE)


@fuzzed
@given(damaged(djmd_packet(STATE, "pm320")))
def test_damaged_djmd(packet):
    decoder = DjmdDecoder()
    decoder.decode(djmd_packet(STATE), 0)
    check_possible(decoder.decode(packet, 1))
    assert decoder.decode(djmd_packet(STATE), 2)["height_m"] == 60


@pytest.mark.parametrize(
    ("decoder", "start"),
    [
        (KlvDecoder, KEY + b"\x84\x7f\0\0\0"),
        (KlvDecoder, KEY + b"\x82\xff\0"),
        (MavlinkDecoder, b""),
    ],
)
def test_a_packet_that_never_ends_is_not_kept(decoder, start):
    decoder, noise = decoder(), np.random.default_rng(0).bytes(10_000)
    for data in [start, *[noise] * 30]:
        assert not len(decoder.decode(data, 0))
        assert len(pickle.dumps(decoder)) < MAX_PACKET_BYTES + 5000
