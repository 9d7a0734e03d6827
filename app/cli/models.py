"""Lists the installed models, adds one, or chooses the one to use."""

import argparse
from pathlib import Path

from app.cli.options import add_json_option
from app.cli.output import print_json
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("list", "add", "use"))
    parser.add_argument("model", nargs="?", metavar="FILE|NAME", help="for add and use")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    import msgspec

    from app.home import model_library as library
    from app.home.settings import read_settings

    if args.action != "list" and not args.model:
        raise UserError(f"Say which model, as in `skytally models {args.action} yard.safetensors`.")
    if args.action == "add":
        library.add_model(Path(args.model))
    elif args.action == "use":
        library.remember_model(library.add_model(library.find_model(args.model)))
    in_use = read_settings().model
    entries = [library.ModelEntry.of(path) for path in library.installed_models().values()]
    if args.json:
        print_json(
            [
                {"name": e.name, "path": str(e.path), "in_use": e.name == in_use}
                | {"card": msgspec.to_builtins(e.card), "problem": e.problem or None}
                for e in entries
            ]
        )
        return 0
    for entry in entries:
        about = ", ".join(entry.card.classes) if entry.card else entry.problem
        print(f"{'*' if entry.name == in_use else ' '} {entry.name}: {about}")
    return 0
