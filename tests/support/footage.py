import av
import numpy as np

from app.simulation.flight import FRAME_RATE, SimulatedFlight
from detector.boxes import Detections, ious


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
