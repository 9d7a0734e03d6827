"""Reads a `.tlog`, in which a ground station saves each MAVLink frame after the time it came."""

from collections import defaultdict

import numpy as np

from app.telemetry.omissions import Omissions
from app.telemetry.samples import SAMPLE, Readings, blank, cleaned
from app.telemetry.streams.mavlink import MavlinkDecoder
from app.telemetry.streams.mavlink_frames import messages_in

_STAMP_BYTES = 8
_CLOCK_JUMP_S = 10.0


def read_tlog(content: bytes) -> Readings:
    """Of several aircraft, it takes the one with the most gimbal angles, or else positions."""
    decoder = MavlinkDecoder()
    records, boots_ms = defaultdict[int, bytearray](bytearray), defaultdict[int, list[int]](list)
    for message in messages_in(content):
        stamp = content[max(message.start - _STAMP_BYTES, 0) : message.start]
        sample = decoder.take(message, int.from_bytes(stamp) / 1e6)
        if sample is not None and len(sample) and len(stamp) == _STAMP_BYTES:
            records[message.system] += sample.tobytes()
            boots_ms[message.system].append(message.values[0])
    vehicles = {
        i: np.frombuffer(each, SAMPLE) for i, each in records.items() if decoder.is_vehicle(i)
    }
    if not vehicles:
        return Readings(blank(0), is_log=True)
    system = max(
        vehicles, key=lambda i: (np.isfinite(vehicles[i]["pitch_deg"]).sum(), len(vehicles[i]))
    )
    omissions = Omissions("positions", sum(map(len, vehicles.values())))
    samples = vehicles.pop(system)
    omissions.drop_readings(
        f"of other aircraft than system {system}", sum(map(len, vehicles.values()))
    )
    samples["clock_s"] = _without_jumps(samples["time_s"], np.array(boots_ms[system]) / 1000)
    samples["time_s"] = np.round(samples["clock_s"] - samples["clock_s"].min(), 6)
    return Readings(cleaned(samples, omissions), is_log=True, omissions=omissions.phrases())


def _without_jumps(clock_s: np.ndarray, boot_s: np.ndarray) -> np.ndarray:
    """Takes out the jumps of the ground station's clock, as when it is set from the network, by
    the aircraft's own. The setting that most of the log has is kept."""
    steps_s = np.diff(boot_s)
    slips_s = np.diff(clock_s) - steps_s
    jumps = (steps_s > 0) & (steps_s < _CLOCK_JUMP_S) & (np.abs(slips_s) > _CLOCK_JUMP_S)
    shifts_s = np.cumsum(np.r_[0, slips_s * jumps])
    return np.asarray(clock_s - shifts_s + np.quantile(shifts_s, 0.5, method="nearest"))
