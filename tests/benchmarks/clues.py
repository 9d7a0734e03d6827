"""Measures the finders of clues on real footage, none of which their settings were chosen on.

    python -m tests.benchmarks.clues DATA SCRATCH [brighton] [search] [thermal] [movers] [speed]

Flights are examined into SCRATCH once, and sheets of the best crops are written there as PNG.
Times are of the processor, with OpenCV on one thread.
"""

import sys
import time
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np

from app.analysis.clues.clue import ClueRequest
from app.analysis.clues.colour_blobs import ColourSearch
from app.analysis.clues.hot_spots import find_hot_spots
from app.analysis.clues.terrain_colours import TerrainColours
from app.flight.review.review import Review
from app.flight.store.clues import read_clue_crop, read_clues
from app.flight.store.flight import Flight
from app.operations.analyzing import analyze_footage
from app.operations.clues import find_clues
from app.operations.model_choice import ExaminationSettings
from app.registration.homography import centres, holds_centre
from app.system.threads.progress import Progress
from detector.images import read_picture
from detector.inference.stills import unknown_scale

PEOPLE_IN_0033 = [(1704, 2050), (1748, 2005), (1722, 1915)]
PERSON_REACH_PX = 28  # half of the distance between the nearest two
CLIPS = {"person9": 2, "group2": 3, "wakeboard10": 1}
TILE_PX, SHEET_COLUMNS = 120, 10
HERIDAL_PX2 = 4000 * 3000


def searched(source, scratch, request):
    """The flight's folder, its clues with the best first, and the seconds that the search took."""
    folder = scratch / source.stem
    if not folder.exists():
        analyze_footage([source], folder, ExaminationSettings(), Progress(), print, print, print)
    started_s = time.process_time()
    find_clues(folder, request, print, Progress())
    took_s = time.process_time() - started_s
    with Flight(folder) as flight:
        clues = read_clues(flight)
        write_sheet(scratch / f"{source.stem}.png", [read_clue_crop(flight, i) for i in clues][:60])
    return folder, list(clues.values()), took_s


def write_sheet(path, crops):
    sheet = np.zeros((TILE_PX * (len(crops) // SHEET_COLUMNS + 1), TILE_PX * SHEET_COLUMNS, 3))
    for index, jpeg in enumerate(crops):
        top, left = np.multiply(divmod(index, SHEET_COLUMNS), TILE_PX)
        crop = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        sheet[top : top + TILE_PX, left : left + TILE_PX] = cv2.resize(crop, (TILE_PX, TILE_PX))
    cv2.imwrite(str(path), sheet.astype(np.uint8))


def brighton(data, scratch):
    survey = data / "surveys" / "brighton"
    for source in (survey, survey / "DJI_0033.JPG"):
        folder, clues, took_s = searched(source, scratch, ClueRequest(rare_colours=True))
        with Flight(folder) as flight:
            time_s = next(each.start_s for each in flight.segments if "0033" in each.name)
        there = [
            (rank, centres(xyxy))
            for rank, clue in enumerate(clues, 1)
            for xyxy in clue.views["xyxy"][clue.views["time_s"] == time_s]
        ]
        print(f"{source.name}: {len(clues)} clues in {took_s:.1f} s, {len(there)} in DJI_0033")
        for person in PEOPLE_IN_0033:
            ranks = [
                f"{own_rank} in the photograph and {rank} in the flight"
                for own_rank, (rank, middle) in enumerate(there, 1)
                if np.linalg.norm(middle - person) <= PERSON_REACH_PX
            ]
            print(f"  the person at {person}: {ranks[0] if ranks else 'not found'}")


def labelled_boxes(picture, names=None):
    objects = ElementTree.parse(picture.with_suffix(".xml")).iter("object")
    boxes = [
        [float(each.findtext(f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")]
        for each in objects
        if not names or each.findtext("name") in names
    ]
    return np.reshape(boxes, (-1, 4))


def strengths_on(boxes, blobs):
    """The strength of the best blob on each box, and of each blob that is on none."""
    is_on = holds_centre(boxes[:, None] + (-2, -2, 2, 2), blobs["xyxy"])
    return (is_on * blobs["strength"]).max(axis=1, initial=0), blobs["strength"][~is_on.any(axis=0)]


def print_recalls(found, others, pictures, allowances):
    others = np.append(np.sort(others)[::-1], 0)
    for allowed in allowances:
        least = others[min(round(allowed * pictures), len(others) - 1)]
        recall = np.mean(np.array(found) > least)
        print(f"  {allowed} other clues each (strength over {least:.2f}): recall {recall:.2f}")


def search(data, scratch):
    """Only some tiles of each photograph are there, so other clues are counted for each 12 MP."""
    terrains = defaultdict(TerrainColours)
    found, others, area_px2, rx_found, rx_others = [], [], 0, [], []
    for path in sorted((data / "search").glob("*.jpg")):
        pixels, boxes = read_picture(path), labelled_boxes(path)
        terrain = terrains[path.stem.rsplit("_", 2)[0]]
        on, off = strengths_on(boxes, ColourSearch(pixels, unknown_scale, terrain).rare())
        found, others, area_px2 = [*found, *on], [*others, *off], area_px2 + pixels[..., 0].size
        on, off = strengths_on(boxes, rx_peaks(pixels))
        rx_found, rx_others = [*rx_found, *on], [*rx_others, *off]
    photographs = area_px2 / HERIDAL_PX2
    print(f"search: {len(found)} boxes, in tiles that add up to {photographs:.1f} photographs")
    print_recalls(found, others, photographs, (1, 5, 10, 20, 50))
    print("and the peaks of RX:")
    print_recalls(rx_found, rx_others, photographs, (1, 5, 10, 20, 50))


def thermal(data, scratch):
    paths, found, others = sorted((data / "hit-uav" / "val").glob("*.jpg")), [], []
    for path in paths:
        blobs = find_hot_spots(read_picture(path), unknown_scale)
        found += strengths_on(labelled_boxes(path, ["Person"]), blobs)[0].tolist()
        others += strengths_on(labelled_boxes(path), blobs)[1].tolist()
    print(f"hit-uav/val: {len(found)} people in {len(paths)} pictures")
    print_recalls(found, others, len(paths), (1, 3, 10))


def movers(data, scratch):
    """The clips have no boxes, so look at their sheets."""
    videos = [data / "clips" / f"{name}.mp4" for name in CLIPS]
    videos += [path.with_name(path.name.replace(".box.txt", ".mp4")) for path in boxed_videos(data)]
    for video in videos:
        folder, clues, _ = searched(video, scratch, ClueRequest(movers=True))
        line = f"{video.stem}: {len(clues)} clues"
        if (truth := video.with_suffix(".box.txt")).exists():
            xywh = np.loadtxt(truth, delimiter=",")
            boxes = np.hstack([xywh[:, :2], xywh[:, :2] + xywh[:, 2:]])
            with Review(folder) as review:
                frame_s = review.flight.segments[0].frame_s
            ranks = [
                rank
                for rank, clue in enumerate(clues, 1)
                if np.mean(holds_centre(boxes_at(boxes, clue, frame_s), clue.views["xyxy"])) >= 0.5
            ]
            line += f", of which these are on the labelled object: {ranks}"
        print(line)


def boxed_videos(data):
    return sorted((data / "videos").glob("*.box.txt"))


def boxes_at(boxes, clue, frame_s):
    return boxes[(clue.views["time_s"] / frame_s).round().astype(int).clip(max=len(boxes) - 1)]


def rx(pixels):
    """The plain RX detector: each pixel's squared Mahalanobis distance from the mean, in Lab."""
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2LAB).reshape(-1, 3).astype(np.float32)
    lab -= lab.mean(axis=0, dtype=np.float64).astype(np.float32)
    inverse = np.linalg.pinv(lab.T @ lab / len(lab))
    return np.einsum("ij,ij->i", lab @ inverse, lab).reshape(pixels.shape[:2])


def rx_peaks(pixels):
    distances = cv2.blur(rx(pixels), (7, 7))
    y, x = np.nonzero(distances == cv2.dilate(distances, np.ones((41, 41), np.uint8)))
    return {"xyxy": np.column_stack([x, y, x, y]), "strength": distances[y, x]}


def least_time_s(work):
    times_s = []
    for _ in range(3):
        started_s = time.process_time()
        work()
        times_s.append(time.process_time() - started_s)
    return min(times_s)


def speed(data, scratch):
    path = min((data / "ground" / "lewis").glob("*.jpg"))
    pixels = read_picture(path)
    for name, work in {
        "reading": lambda: read_picture(path),
        "rare colours": lambda: ColourSearch(pixels, unknown_scale, TerrainColours()).rare(),
        "RX's map alone": lambda: rx(pixels),
    }.items():
        print(f"{pixels[..., 0].size / 1e6:.0f} MP, {name}: {least_time_s(work):.2f} s")
    video = data / "videos" / "very-high-1080p.mp4"
    for name, request in {
        "rare colours": ClueRequest(rare_colours=True),
        "rare colours and movers": ClueRequest(rare_colours=True, movers=True),
        "movers": ClueRequest(movers=True),
    }.items():
        folder, _, took_s = searched(video, scratch, request)
        with Flight(folder) as flight:
            print(f"1080p, {name}: {flight.duration_s / took_s:.1f} times real time")


def main(data, scratch, *parts):
    cv2.setNumThreads(1)
    Path(scratch).mkdir(parents=True, exist_ok=True)
    for part in (brighton, search, thermal, movers, speed):
        if not parts or part.__name__ in parts:
            part(Path(data), Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
