"""Stills with chosen tags, as JPEG and as DNG."""

import struct

import numpy as np
from PIL import ExifTags, Image

TAKEN = "2026:05:04 10:20:30"
GPS = {1: "N", 2: (47.0, 0.0, 0.0), 3: "E", 4: (8.0, 0.0, 0.0)}
DOWN = {"RelativeAltitude": 44.4, "GimbalYawDegree": 63.4, "GimbalPitchDegree": -90}


def xmp_of(values, prefix="drone-dji"):
    attributes = " ".join(f'{prefix}:{name}="{value}"' for name, value in values.items())
    return f"<rdf:Description {attributes}/>".encode()


def write_jpeg_still(path, gps=GPS, xmp=b"", taken=TAKEN, orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.IFD.GPSInfo] = gps
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: taken}
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (64, 48), "grey").save(path, exif=exif, xmp=xmp)
    return path


def write_dng(path, orientation=1, taken=TAKEN):
    """As cameras lay it out: a black 16x12 preview first, and the 64x48 mosaic in a sub-directory.
    The mosaic's top left quarter is red and the rest is green. It was taken at 47, 8."""
    mosaic = np.zeros((48, 64), "<u2")
    mosaic[0::2, 1::2] = mosaic[1::2, 0::2] = 3000
    mosaic[:24, :32] = 0
    mosaic[0:24:2, 0:32:2] = 3000
    content = bytearray(8)

    def add(data):
        content.extend(bytes(len(content) % 2) + data)
        return len(content) - len(data)

    def directory(tags):
        """Bytes are BYTE, a string ASCII, and a list LONG, unless a type's number comes first."""
        entries = []
        for tag, value in sorted(tags.items()):
            kind, data, size = _packed(value)
            field = struct.pack("<I", add(data)) if len(data) > 4 else data.ljust(4, b"\0")
            entries.append(struct.pack("<HHI", tag, kind, len(data) // size) + field)
        return add(struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4))

    def picture(pixels, bits, photometric):
        height, width, samples = np.atleast_3d(pixels).shape
        return {
            256: [width], 257: [height], 258: (3, [bits] * samples), 259: (3, [1]),
            262: (3, [photometric]), 277: (3, [samples]), 278: [height], 279: [pixels.nbytes],
        }  # fmt: skip

    preview = np.zeros((12, 16, 3), np.uint8)
    mosaic_at = 4096  # after the tags, so that cutting the file short costs the picture
    sensor = {254: [0], 273: [mosaic_at], 33421: (3, [2, 2]), 33422: b"\0\1\1\2", 50717: [4095]}
    first = {
        254: [1], 271: "DJI", 272: "Test", 273: [add(preview.tobytes())], 274: (3, [orientation]),
        330: [directory(picture(mosaic, 16, 32803) | sensor)],
        700: xmp_of(DOWN),
        34665: [directory({36867: taken, 41989: (3, [24])})],
        34853: [directory({1: "N", 2: (5, [47, 0, 0]), 3: "E", 4: (5, [8, 0, 0])})],
        50706: b"\1\4\0\0", 50728: (5, [1, 1, 1]),
    }  # fmt: skip
    first_at = directory(picture(preview, 8, 2) | first)
    content[:8] = b"II*\0" + struct.pack("<I", first_at)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.ljust(mosaic_at, b"\0") + mosaic.tobytes())
    return path


def _packed(value):
    if isinstance(value, bytes):
        return 1, value, 1
    if isinstance(value, str):
        return 2, value.encode() + b"\0", 1
    kind, numbers = value if isinstance(value, tuple) else (4, value)
    if kind == 5:
        return kind, np.array([(number, 1) for number in numbers], "<u4").tobytes(), 8
    return kind, np.array(numbers, "<u2" if kind == 3 else "<u4").tobytes(), 2 if kind == 3 else 4
