"""Makes 30 fps clips with a camera's bit rate, by flying a window over real stills."""

import itertools
from fractions import Fraction

import av
import cv2
import numpy as np

from app.video.reader import read_file
from detector.images import read_picture

RATE = 30
FULL_HD, UHD = (1920, 1080), (3840, 2160)
_H264 = "libx264", "yuv420p", 35e6, {"preset": "superfast", "bf": "0", "g": "30"}
_H265 = (
    "libx265",
    "yuv420p10le",
    100e6,
    {"preset": "ultrafast", "x265-params": "log-level=none:bframes=0:keyint=30"},
)


def over(stills, size, seconds, px_a_second):
    """Flies down a strip of stills that lie end to end."""
    pictures = list(map(read_picture, stills))
    width = min(each.shape[1] for each in pictures)
    strip = np.vstack([each[:, :width] for each in pictures])
    for number in range(seconds * RATE):
        time_s = number / RATE
        left = (width - size[0]) / 2 + 12 * np.sin(time_s)
        shift = np.array([[1, 0, -left], [0, 1, -px_a_second * time_s]])
        yield cv2.warpAffine(strip, shift, size)


def enlarged(video, seconds):
    """Plays the first 4.5 s of a real clip to and fro at 1080p."""
    frames = [each.pixels for each in itertools.islice(read_file(video, lambda: False), 135)]
    for pixels in itertools.islice(itertools.cycle(frames + frames[::-1]), seconds * RATE):
        yield cv2.resize(pixels, FULL_HD, interpolation=cv2.INTER_CUBIC)


def write(path, pictures, size):
    codec, pixel_format, bit_rate, options = _H264 if size == FULL_HD else _H265
    noise = np.random.default_rng(0).integers(0, 5, (size[1] + 64, size[0], 3), np.uint8)
    with av.open(path, "w") as output:
        stream = output.add_stream(codec, RATE, options)
        stream.width, stream.height = size
        stream.pix_fmt, stream.bit_rate = pixel_format, int(bit_rate)
        for number, pixels in enumerate(pictures):
            noisy = cv2.add(pixels, noise[number * 23 % 64 :][: size[1]])
            output.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "rgb24")))
        output.mux(stream.encode())


def write_subtitles(path, seconds, height_m):
    def stamp(time_s):
        return f"00:00:{int(time_s):02},{round(time_s % 1 * 1000):03}"

    entries = [
        f"{number + 1}\n{stamp(number / RATE)} --> {stamp((number + 1) / RATE)}\n"
        f"[focal_len: 24.00] [latitude: {47 - number * 1e-6:.6f}] [longitude: 8.000000] "
        f"[rel_alt: {height_m} abs_alt: 450] [gb_yaw: 0.0 gb_pitch: -90.0 gb_roll: 0.0]\n"
        for number in range(seconds * RATE)
    ]
    path.write_text("\n".join(entries))


def cut(video, out, frame_count):
    """Copies that many frames of a clip without encoding them, and repeats it if it is shorter."""
    with av.open(video) as source, av.open(out, "w") as output:
        packets = [(bytes(p), p.is_keyframe) for p in source.demux(video=0) if p.size]
        stream = output.add_stream_from_template(source.streams.video[0])
        for number, (content, is_key) in zip(range(frame_count), itertools.cycle(packets)):
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, RATE), is_key
            packet.pts, packet.dts, packet.duration = number, number, 1
            output.mux(packet)
    return out


def make_clips(data, folder):
    """Returns each clip's path by its name, and makes those that are missing."""
    dunes = sorted((data / "ground" / "copr").glob("*.jpg"))[10:30:10]
    park = sorted((data / "surveys" / "brighton").glob("*.[jJ][pP][gG]"))[5:15:5]
    recipes = {
        "empty": (FULL_HD, over(dunes, FULL_HD, 24, 135)),
        "park": (FULL_HD, over(park, FULL_HD, 24, 135)),
        "crowded": (FULL_HD, enlarged(data / "videos" / "fast-yaw-540p.mp4", 18)),
        "park-4k": (UHD, over(park, UHD, 8, 270)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    clips = {name: folder / f"{name}.mp4" for name in recipes}
    for name, (size, pictures) in recipes.items():
        if not clips[name].exists():
            write(partial := folder / "partial.mp4", pictures, size)
            partial.rename(clips[name])
    # These heights give the stills' own 58 pixels a metre.
    write_subtitles(clips["park"].with_suffix(".srt"), 24, 22)
    write_subtitles(clips["park-4k"].with_suffix(".srt"), 8, 44)
    return clips
