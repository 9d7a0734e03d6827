"""Videos and logs that carry telemetry in binary forms."""

import math
import struct
from fractions import Fraction

import av

from app.simulation.telemetry_encoders import AircraftState, encode_mavlink
from tests.support.oblique import STARTED


def state_of(scene, time_s):
    east_m, north_m, height_m, yaw, pitch = scene.pose(time_s) + scene.bias
    (lat,), (lon,) = scene.lat_lon(east_m, north_m)
    view_deg = 2 * math.degrees(math.atan(43.27 / 2.5 / scene.focal_35mm))
    return AircraftState(lat, lon, height_m, yaw, pitch, view_deg, pan_deg=20)


def remux(video, path, *, sei=None, klv=None, djmd=None, klv_has_times=True):
    """Copies an MP4's frames. Each function gives the bytes for a time."""
    with av.open(str(video)) as source, av.open(str(path), "w") as output:
        frames = output.add_stream_from_template(source.streams.video[0])
        track = (klv or djmd) and output.add_data_stream("klv" if klv else "bin_data")
        packets = [each for each in source.demux(video=0) if each.size]
        times_s = sorted(float(each.pts * each.time_base) for each in packets)
        for packet, in_order_s in zip(packets, times_s, strict=True):
            nal = sei(float(packet.pts * packet.time_base)) if sei else b""
            copy = av.Packet((nal and len(nal).to_bytes(4) + nal) + bytes(packet))
            copy.pts, copy.dts, copy.time_base = packet.pts, packet.dts, packet.time_base
            copy.stream, copy.is_keyframe = frames, packet.is_keyframe
            output.mux(copy)
            if track:
                data = av.Packet((klv or djmd)(in_order_s))
                data.stream, data.time_base = track, Fraction(1, 1000)
                data.pts = data.dts = round(in_order_s * 1000)
                data.duration = round(1000 * (times_s[1] - times_s[0]))
                output.mux(data)
    if djmd:  # FFmpeg writes such a track only under GoPro's tag
        path.write_bytes(path.read_bytes().replace(b"gpmd", b"djmd"))
    if not klv_has_times:
        path.write_bytes(_without_private_times(path.read_bytes()))
    return path


def _without_private_times(stream):
    """Clears the flags that say that a private PES packet has a time, which leaves it as filler."""
    first, *packets = stream.split(b"\0\0\1\xbd")
    return b"\0\0\1\xbd".join([first, *(each[:3] + b"\0" + each[4:] for each in packets)])


def protobuf(fields):
    """A dict is a message, an int a varint, a float a double, and a float in a list a single."""
    encoded = b""
    for number, value in fields.items():
        if isinstance(value, dict | bytes):
            data = protobuf(value) if isinstance(value, dict) else value
            encoded += _varint(number << 3 | 2) + _varint(len(data)) + data
        elif isinstance(value, list):
            encoded += _varint(number << 3 | 5) + struct.pack("<f", *value)
        elif isinstance(value, float):
            encoded += _varint(number << 3 | 1) + struct.pack("<d", value)
        elif value:
            encoded += _varint(number << 3) + _varint(value % 2**64)
    return encoded


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def djmd_packet(state, schema="Mini4_Pro", *, first=True, in_degrees=False, gps_status=0):
    """The gimbal's own yaw is 36 degrees more than the aircraft's, which is the true one."""
    lat, lon = (float(each if in_degrees else math.radians(each)) for each in state[:2])
    aircraft = {
        3: {1: 25, 3: round(state.yaw_deg * 10)},
        4: {1: {2: lat, 3: lon}, 2: -12_000, 3: gps_status},
        5: {1: [state.height_m * 1000]},
    }
    angles = {1: round(state.pitch_deg * 10), 3: round(state.yaw_deg * 10 + 360)}
    frame = {4: aircraft, 5: {2: angles}} if schema == "NEO2" else {3: aircraft, 4: {3: angles}}
    header = {1: {1: {1: f"dvtm_{schema}.proto".encode()}}} if first else {}
    return protobuf(header | {3: frame})


def tlog(scene, times_s, clock=lambda time_s: time_s, system=1):
    """Returns a log's bytes. `clock` gives the ground station's seconds since STARTED."""
    return b"".join(
        round((STARTED.timestamp() + clock(time_s)) * 1e6).to_bytes(8) + frame
        for time_s in times_s
        for frame in encode_mavlink(state_of(scene, time_s), 100 + time_s, system)
    )
