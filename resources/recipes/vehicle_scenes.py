"""Makes scenes of vehicles from above: streets, car parks, open ground and turned photographs.

Some vehicles are cut out of photographs and some are drawn. Things that are not vehicles are made
in both ways too, under the same light, so that neither a seam nor a drawn look says anything.
"""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import painting
import vehicle_textures as textures
from compositing import Composite
from meshes import Material, turning
from numpy.random import Generator
from painting import Sprite, View
from PIL import Image
from streets import Row, Streets
from vehicle_photos import CLASSES, KIT_EDGE_PX, write_labels
from vehicle_stock import Photo, Stock, mesh

from detector.boxes import EVERY_CLASS, Labels, areas, clipped
from detector.images import Picture
from detector.labels.dataset import LabelledImage

SIDE_PX = 640
_SETTINGS = {
    "street": 0.38,
    "car park": 0.11,
    "lorry park": 0.04,
    "open": 0.08,
    "kit": 0.23,
    "shore": 0.16,
}
_CARS = {"saloon": 24, "hatchback": 20, "estate": 12, "suv": 16, "people carrier": 8, "city car": 5,
         "pickup": 4, "van": 11}  # fmt: skip
_HEAVY = {"lorry": 38, "lorry with trailer": 17, "bus": 33, "articulated bus": 12}
_THINGS = {"cut-out": 12, "patch": 8, "container": 5, "skip": 7, "kiosk": 10, "heap": 6,
           "pallets": 9, "lamp post": 12, "person": 22}  # fmt: skip
_PX_PER_M = (3.5, 10, 36)  # the least, the commonest and the most
_TILTED_SHARE, _MOST_TILT, _MOST_CUTOUT_TILT = 0.3, np.radians(62), np.radians(28)
_VARIANTS = 48
_SPRITES_A_ROW, _MOST_VEHICLES = 6, 90
_MIDDLE = np.full(2, SIDE_PX / 2)


def write_scenes(sources: Path, kit: Path, folder: Path, seed: int, numbers: range) -> None:
    """Writes part of a VOC dataset. Each scene depends only on the seed and its own number."""
    stock = Stock(sources, kit)
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        setting = _chosen(_SETTINGS, rng)
        pixels, labels, ignored = _Scene(stock, setting, rng).make()
        path = folder / f"{setting.replace(' ', '-')}-{number}.jpg"
        Image.fromarray(textures.photographed(pixels, rng)).save(
            path, quality=int(rng.integers(65, 95))
        )
        write_labels(path, LabelledImage(path, (SIDE_PX, SIDE_PX), labels, "", ignored))


class _Scene:
    def __init__(self, stock: Stock, setting: str, rng: Generator) -> None:
        self._stock, self._setting, self._rng = stock, setting, rng
        self._is_photo = setting in ("kit", "shore")
        scales = {"kit": (5, 9, 17), "shore": (9, 16, 32)}.get(setting, _PX_PER_M)
        self._px_per_m = float(np.exp(rng.triangular(*np.log(scales))))
        is_tilted = not self._is_photo and rng.random() < _TILTED_SHARE
        self._tilt = rng.uniform(0.2, _MOST_TILT) if is_tilted else 0
        self._view = View.random(self._px_per_m, self._tilt, rng)
        self._is_snowy = not self._is_photo and rng.random() < 0.08
        self._heavy_share = rng.choice([0.04, 0.1, 0.3])
        self._vehicle_count = 0

    def make(self) -> tuple[Picture, Labels, Labels]:
        rng, unlabelled = self._rng, Labels.of()
        if self._is_photo:
            photos = self._stock.kit if self._setting == "kit" else self._stock.shore
            unlabelled = self._lay_photo(photos[rng.integers(len(photos))])
            self._scatter_vehicles(int(rng.integers(1, 7)) * (rng.random() < 0.6))
            self._scatter_things(int(rng.integers(6)))
        elif self._setting == "open":
            self._composite = Composite(self._ground(), self._view, rng)
            self._scatter_vehicles(int(rng.integers(3, 22)))
            self._scatter_things(int(rng.integers(5, 18)))
            self._plant_trees(None)
        else:
            self._lay_streets()
        pixels, labels, ignored = self._composite.finish()
        return pixels, labels, Labels.join([ignored, unlabelled])

    def _ground(self) -> Picture:
        """Returns real ground at any angle, mirrored as often as it takes to fill the scene."""
        rng, stock = self._rng, self._stock
        tile = stock.read(stock.grounds[rng.integers(len(stock.grounds))])
        zoom = np.clip(self._px_per_m / 16, 0.6, 1.6) * rng.uniform(0.8, 1.25)
        matrix = _turned_about(rng.uniform(0.3, 0.7, 2) * tile.shape[1::-1], zoom, rng)
        laid = cv2.warpAffine(
            textures.regraded(tile, rng), matrix, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REFLECT
        )
        ground = np.asarray(laid, np.uint8)
        return textures.snowed_on(ground, rng) if self._is_snowy else ground

    def _lay_photo(self, photo: Photo) -> Labels:
        """Turns a labelled photograph by any angle, and returns its ignored regions.

        KIT loses its edges, where vehicles have no labels.
        """
        rng, image = self._rng, photo.image
        edge, zoom = KIT_EDGE_PX * (self._setting == "kit"), self._px_per_m / photo.px_per_m
        focus = photo.outlines[rng.integers(len(photo.outlines))].mean(axis=0)
        focus = (focus + rng.uniform(0.1, 0.9, 2) * image.size) / 2
        matrix = _turned_about(focus, zoom, rng)
        picture = self._stock.read(image.path)
        if zoom < 0.8:
            picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), 0.35 / zoom), np.uint8)
        if rng.random() < 0.6:  # These photographs are hazier than a drone's.
            gain = rng.uniform(1, 1.7)
            picture = np.asarray(
                cv2.addWeighted(picture, gain, picture, 0, (1 - gain) * rng.uniform(110, 170)),
                np.uint8,
            )
        kept_part = np.pad(np.full(np.subtract(picture.shape[:2], 2 * edge), 255, np.uint8), edge)
        size = (SIDE_PX, SIDE_PX)
        turned = cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        ground = cv2.copyTo(turned, cv2.warpAffine(kept_part, matrix, size), self._ground())
        self._composite = Composite(np.asarray(ground, np.uint8), self._view, rng)

        def moved(points: np.ndarray) -> np.ndarray:
            return (points - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5

        regions = [moved(box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)) for box in image.ignored.xyxy]
        for outline, class_id in zip(photo.outlines, image.labels.class_ids, strict=True):
            kept = outline.clip(edge, np.subtract(image.size, edge))
            if np.ptp(kept, axis=0).prod() < 0.5 * np.ptp(outline, axis=0).prod():
                regions.append(moved(kept))
            else:
                self._composite.add_photographed(moved(kept), int(class_id))
        bounds = Labels.of(
            [([*each.min(axis=0), *each.max(axis=0)], EVERY_CLASS) for each in regions]
        )
        boxes = clipped(bounds.xyxy, (0, 0, SIDE_PX, SIDE_PX))
        return Labels(boxes, bounds.class_ids)[areas(boxes) > 4]

    def _lay_streets(self) -> None:
        rng, streets = self._rng, Streets(SIDE_PX, self._view, self._rng)
        if self._setting == "street":
            streets.add_roads()
        else:
            streets.add_car_park(for_lorries=self._setting == "lorry park")
        self._composite = Composite(
            streets.paved(self._ground(), snowy=self._is_snowy), self._view, rng
        )
        if streets.crossroads is not None:
            for place in rng.normal(streets.crossroads, 5, (rng.integers(5), 2)):
                self._add_vehicle(self._pixel(place), rng.uniform(0, 2 * np.pi))
        fullness = rng.uniform(0.3, 1.1)
        for number in rng.permutation(len(streets.rows)):
            self._fill_row(streets.rows[number], fullness)
        self._scatter_vehicles(int(rng.integers(4)))
        self._scatter_things(int(rng.integers(4)))
        self._composite.reserve(streets.roadway)
        for _ in range(min(int(rng.uniform(0, 60) / self._px_per_m), 6)):
            at = self._spot_off(streets.roadway)
            self._composite.add(
                self._drawn("building", streets.rows[0].direction + rng.integers(4) * np.pi / 2),
                at,
                tall=True,
            )
        self._scatter_things(int(rng.integers(6, 22)), streets.roadway)
        self._plant_trees(streets.roadway)

    def _fill_row(self, row: Row, fullness: float) -> None:
        """Fills the part of a row that is in view. A long row uses its sprites several times."""
        rng, step = self._rng, np.array([np.cos(row.direction), np.sin(row.direction)])
        heavy_share = {"lane": self._heavy_share, "lorry bays": 1}.get(row.use, 0.01)
        mean_gap = (
            0.8
            if row.use == "kerb"
            else rng.choice([1.5, 10, 30, 70]) * max(10 / self._px_per_m, 1)
        )
        made: list[tuple[Sprite, int, float]] = []
        along = 0 if row.bay_width else rng.exponential(mean_gap)
        while along < row.length and self._vehicle_count < _MOST_VEHICLES:
            is_seen = (
                np.abs(self._pixel(row.start + step * along) - _MIDDLE).max()
                < SIDE_PX / 2 + 3 * self._px_per_m
            )
            if not is_seen or (row.use != "lane" and rng.random() > fullness):
                along += row.bay_width or 5
                continue
            if len(made) < _SPRITES_A_ROW:
                heading = row.direction + row.bay_angle + rng.normal(0, 0.03)
                heading += np.pi * (row.use != "lane" and rng.random() < 0.4)
                vehicle = self._vehicle(heading, heavy_share)
                made.append(vehicle)
            else:
                vehicle = made[rng.integers(len(made))]
            sprite, class_id, length = vehicle
            centre = row.start + step * (along if row.bay_width else along + length / 2)
            self._composite.add(sprite, self._pixel(centre + rng.normal(0, 0.12, 2)), class_id)
            self._vehicle_count += 1
            along += row.bay_width or length + 0.5 + rng.exponential(mean_gap)

    def _scatter_vehicles(self, count: int) -> None:
        for _ in range(count):
            self._add_vehicle(self._rng.uniform(0, SIDE_PX, 2), self._rng.uniform(0, 2 * np.pi))

    def _add_vehicle(self, at: np.ndarray, heading: float) -> None:
        sprite, class_id, _ = self._vehicle(heading, self._heavy_share)
        self._composite.add(sprite, at, class_id)

    def _vehicle(self, heading: float, heavy_share: float) -> tuple[Sprite, int, float]:
        """Returns a vehicle's sprite, its class and its length in metres."""
        rng = self._rng
        kind = _chosen(_HEAVY if rng.random() < heavy_share else _CARS, rng)
        name = "car" if kind in _CARS else "bus" if "bus" in kind else "truck"
        cut_out_share = {"car": 0.45 if self._px_per_m < 14 else 0.3, "bus": 0.08, "truck": 0}[name]
        if self._tilt < _MOST_CUTOUT_TILT and rng.random() < cut_out_share:
            # KIT's cars are 30 pixels long, and only a blur when much larger.
            is_sharp = name == "car" and rng.random() < min(self._px_per_m / 28, 0.85)
            cutouts = self._stock.cutouts[f"{'shore' if is_sharp else 'kit'} {name}"]
            cutout = cutouts[rng.integers(len(cutouts))]
            length = cutout.shape[1] / len(cutout) * (1.9 if name == "car" else 2.7)
            return (
                self._laid(cutout, length, heading + np.pi * rng.integers(2)),
                CLASSES.index(name),
                length,
            )
        model = mesh(kind, int(rng.integers(_VARIANTS)))
        colours = painting.palette(
            rng,
            liveried=name != "car" or kind == "van",
            snowy=self._is_snowy and rng.random() < 0.4,
        )
        return (
            painting.painted(model, colours, heading, self._view, rng),
            CLASSES.index(name),
            model.length,
        )

    def _scatter_things(self, count: int, roadway: np.ndarray | None = None) -> None:
        rng, stock = self._rng, self._stock
        for _ in range(count):
            kind, heading = _chosen(_THINGS, rng), rng.uniform(0, 2 * np.pi)
            if kind == "cut-out":
                sprite = self._laid(
                    stock.distractors[rng.integers(len(stock.distractors))],
                    rng.uniform(2, 6),
                    heading,
                )
            elif kind == "patch":
                sprite = self._laid(self._patch(), rng.uniform(3, 5.5), heading)
            else:
                sprite = self._drawn(kind, heading)
            self._composite.add(sprite, self._spot_off(roadway))

    def _patch(self) -> np.ndarray:
        """Returns a piece of ground that is cut out in the shape of a car."""
        rng, stock = self._rng, self._stock
        cars = stock.cutouts["kit car"]
        alpha = cars[rng.integers(len(cars))][..., 3]
        tile = stock.read(stock.grounds[rng.integers(len(stock.grounds))])
        corners = rng.integers(np.subtract(tile.shape[:2], alpha.shape), size=(4, 2))
        pieces = [
            tile[top : top + len(alpha), left : left + alpha.shape[1]] for top, left in corners
        ]
        # A plain piece would be too like a distant car.
        piece = max(pieces, key=lambda each: float(each[::4, ::4, 1].std()))
        return cv2.cvtColor(np.dstack([piece, alpha]), cv2.COLOR_RGBA2mRGBA)

    def _plant_trees(self, roadway: np.ndarray | None) -> None:
        rng, stock = self._rng, self._stock
        bare = self._is_snowy or rng.random() < 0.3
        for _ in range(min(int(rng.uniform(0, 110) / self._px_per_m), 12)):
            width_m = rng.uniform(3, 11)
            foliage = stock.read(stock.foliage[rng.integers(len(stock.foliage))])
            crown = textures.crown(foliage, int(width_m * self._px_per_m), rng, bare=bare)
            self._composite.add_crown(crown, self._spot_off(roadway), width_m * 0.7)

    def _drawn(self, kind: str, heading: float) -> Sprite:
        rng = self._rng
        colours = painting.palette(rng, liveried=kind != "person", snowy=self._is_snowy)
        if kind != "person" and rng.random() < 0.6:
            colours[Material.PAINT] = rng.uniform(0.25, 0.7) * (
                1 + rng.uniform(-0.1, 0.3) * np.array([1, 0, -0.7])
            )
        return painting.painted(
            mesh(kind, int(rng.integers(_VARIANTS))), colours, heading, self._view, rng
        )

    def _laid(self, cutout: np.ndarray, length_m: float, heading: float) -> Sprite:
        return painting.laid(
            painting.recoloured(cutout, self._rng), length_m, heading, self._view, self._rng
        )

    def _spot_off(self, roadway: np.ndarray | None) -> np.ndarray:
        """Returns a random pixel, which is off the roadway if a few tries find one."""
        spots = self._rng.integers(0, SIDE_PX, (6, 2))
        return spots[0 if roadway is None else roadway[spots[:, 1], spots[:, 0]].argmin()]

    def _pixel(self, place: np.ndarray) -> np.ndarray:
        return self._view.projection[:, :2] @ place + _MIDDLE


def _turned_about(focus: np.ndarray, zoom: float, rng: Generator) -> np.ndarray:
    """Returns the matrix that turns a picture by any angle, and brings `focus` to the middle."""
    linear = turning(rng.uniform(0, 2 * np.pi))[:2, :2] * zoom
    return np.column_stack([linear, _MIDDLE - linear @ focus])


def _chosen(weights: Mapping[str, float], rng: Generator) -> str:
    totals = np.cumsum(list(weights.values()))
    return list(weights)[totals.searchsorted(rng.random() * totals[-1])]
