from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from app.simulation.flight import FRAME_RATE, SimulatedFlight
from app.video.link.clock import TimestampedUnit
from app.video.link.decoding import LiveDecoder
from app.video.link.demuxing import demux_packets
from app.video.link.nals import AccessUnitAssembler
from detector.boxes import Detections, ious

CASES = Path(__file__).parents[1] / "cases"


def simulated_frames(count, size=(768, 432)):
    flight = SimulatedFlight(size=size)
    return [flight.frame_at(number / FRAME_RATE) for number in range(count)]


def write_video(path, pictures, codec="libx264", pix_fmt="yuv420p", rotation=0, **container):
    with av.open(str(path), "w", **container) as output:
        options = {"g": "10"}
        if codec.startswith("libx26"):
            options |= {"preset": "ultrafast", "crf": "18"}
        if codec == "libx265":
            options["x265-params"] = "log-level=none:bframes=0"
        stream = output.add_stream(codec, FRAME_RATE, options)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        if rotation:
            stream.set_display_rotation(rotation)
        for pixels in pictures:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        output.mux(stream.encode())
    return path


def detections(*rows):
    """From rows of (box, class id, score)."""
    return Detections(
        np.array([row[0] for row in rows], np.float32).reshape(-1, 4),
        np.array([row[1] for row in rows], np.int64),
        np.array([row[2] for row in rows], np.float32),
    )


def share_found(true_xyxy, found_xyxy, iou=0.5):
    return (ious(true_xyxy, found_xyxy).max(axis=1, initial=0) >= iou).mean()


def write_frames(path, frames, codec="libx264", rotation=0, **settings):
    """Frames that are already YUV, with `settings` such as colour tags set on the encoder."""
    options = {"libx264": {"crf": "5"}, "libx265": {"x265-params": "log-level=none:bframes=0"}}
    with av.open(str(path), "w") as output:
        stream = output.add_stream(codec, FRAME_RATE, options.get(codec))
        size = {"width": frames[0].width, "height": frames[0].height}
        for name, value in (size | {"pix_fmt": frames[0].format.name} | settings).items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, frame in enumerate(frames):
            frame.pts, frame.time_base = number, Fraction(1, FRAME_RATE)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def shown_live(video):
    """The pictures that a file's stream gives when it comes over a link."""
    assembler, decoder, pictures = AccessUnitAssembler(), LiveDecoder(), []
    with av.open(str(video)) as container:
        for packet in demux_packets(container, container.streams.video[0], lambda: False):
            if access_unit := assembler.take(packet):
                unit = TimestampedUnit(
                    access_unit, pts_s=0, dts_s=0, arrived_s=0, is_continuous=True
                )
                pictures += [each.pixels for each in decoder.decode(unit)]
    return pictures
