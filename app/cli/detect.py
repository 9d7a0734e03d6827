"""Finds objects in still pictures."""

import argparse
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli.options import add_json_option, add_model_options, number
from app.cli.output import ProgressLines, print_json, say
from detector.errors import UserError

if TYPE_CHECKING:
    from app.flight.geolocation.loose_stills import StillView
    from detector.inference.stills import Objects


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", type=Path, metavar="IMAGE|FOLDER")
    add_model_options(parser)
    parser.add_argument(
        "--explain",
        type=number(1, 10**6, int),
        metavar="N",
        help="draw Grad-CAM for one picture's Nth detection, in the order of --json",
    )
    parser.add_argument("--out", type=Path, metavar="FILE.png", help="a new file, for --explain")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.flight.geolocation.loose_stills import LooseStills, StillView
    from app.home.model_library import find_model, open_for_detection
    from app.telemetry.omissions import omission_note
    from detector.images import read_picture, without_raw_copies
    from detector.inference.predictor import Predictor
    from detector.inference.stills import find_objects

    paths = without_raw_copies(path for each in args.sources for path in _pictures_in(each))
    if args.explain or args.out:
        if not (
            args.explain and args.out and len(paths) == 1 and args.out.suffix.lower() == ".png"
        ):
            raise UserError(
                "To explain a detection, give one picture, --explain N and --out FILE.png."
            )
        if args.out.exists():
            raise UserError(f"{args.out} exists. Choose another name.")
    model_path = find_model(args.model)
    predictor = Predictor(open_for_detection(model_path), args.device, notify=say)
    say(f"Model {model_path.stem} on {predictor.device_name}")
    progress = ProgressLines()
    stills, examined = LooseStills(), []
    unreadable = 0
    for done, path in enumerate(paths):
        try:
            picture = read_picture(path)
            view = StillView(path, (picture.shape[1], picture.shape[0]))
        except UserError as error:  # one bad file must not cost the rest of a card
            say(f"skytally: {error}")
            unreadable += 1
            continue
        objects = find_objects(predictor, picture, args.conf, view.ground_scale)
        found = objects.boxes
        if args.explain:
            from app.cli.explain import explain

            explain(model_path, picture, found, args.explain, args.out)
        names = [predictor.card.classes[class_id] for class_id in found.class_ids]
        if view.omissions:
            say(omission_note(path.name, view.omissions))
        if warning := view.size_warning(predictor.card):
            say(f"{path.name}: {warning}")
        if not args.json:
            counts = ", ".join(f"{count} {name}" for name, count in Counter(names).most_common())
            print(f"{path}: {counts or 'nothing found'}")
            continue
        progress(f"{done + 1} of {len(paths)} pictures")
        stills.add(view, picture)
        examined.append((path, view, names, objects))
    if args.json:
        for remark in stills.check_headings():
            say(remark)
        print_json([row for each in examined for row in _rows(*each)])
    return 1 if unreadable else 0


def _rows(
    path: Path, view: "StillView", names: list[str], objects: "Objects"
) -> list[dict[str, object]]:
    from app.geo.position import position_fields

    found = objects.boxes
    return [
        {
            "image": path.name,
            "path": str(path),
            "class": name,
            "kind": kind,
            "score": round(score, 4),
            "box": [round(value, 1) for value in box],
        }
        | (position_fields(position) if position else {})
        for name, kind, score, box, position in zip(
            names,
            objects.kinds,
            found.scores.tolist(),
            found.xyxy.tolist(),
            view.positions(found.xyxy),
            strict=True,
        )
    ]


def _pictures_in(source: Path) -> list[Path]:
    from detector.images import FORMATS_READ, IMAGE_SUFFIXES, files_under

    if not source.exists():
        raise UserError(f"There is no file or folder at {source}. Check the name.")
    paths = files_under(source, IMAGE_SUFFIXES) if source.is_dir() else [source]
    if not paths:
        raise UserError(f"{source} holds no pictures. Use {FORMATS_READ} files.")
    return paths
