"""Lists models, adds one, chooses the one to use, rolls it back, or exports one as ONNX."""

import argparse
from pathlib import Path

from app.cli.options import add_json_option, number
from app.cli.output import print_json, say
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=("list", "add", "use", "rollback", "export"))
    add("model", nargs="?", metavar="MODEL", help="a name or file; to add, also a Hugging Face one")
    add("file", nargs="?", type=Path, metavar="OUT.onnx", help="for export; default: MODEL.onnx")
    add("--out", type=Path, metavar="OUT.onnx", help="the same")
    add("--overwrite", action="store_true", help="for export: replace OUT.onnx")
    add("--scale", type=number(0.02, 4), metavar="N", help="for add: resize frames by N for it")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from app.home.model_import import add_model
    from app.home.model_library import find_model

    if args.action not in ("list", "rollback") and not args.model:
        raise UserError(f"Say which model, as in `skytally models {args.action} yard.safetensors`.")
    if args.action == "export":
        return _export(args)
    if args.file or args.out:
        raise UserError(f"`models {args.action}` takes one model at a time.")
    if args.action == "add":
        say(f"Added as {add_model(args.model, args.scale).stem}")
    elif args.action != "list":
        from app.home.lineage import parent_of
        from app.operations.models import use_model

        path = find_model(args.model)
        use_model(parent_of(path) if args.action == "rollback" else path)
    return _list(args.json)


def _list(as_json: bool) -> int:
    import msgspec

    from app.home.model_library import ModelEntry, installed_models
    from app.home.settings import read_settings

    in_use = read_settings().model
    rows = []
    for entry in map(ModelEntry.of, installed_models().values()):
        retrainable = bool(entry.card and entry.card.architecture)
        rows.append(
            {"name": entry.name, "path": str(entry.path), "in_use": entry.name == in_use}
            | {"retrainable": retrainable, "card": msgspec.to_builtins(entry.card)}
            | {"problem": entry.problem or None}
        )
        if not as_json:
            about = ", ".join(entry.card.classes) if entry.card else entry.problem
            note = "" if retrainable else " (cannot be retrained)"
            print(f"{'*' if entry.name == in_use else ' '} {entry.name}{note}: {about}")
    if as_json:
        print_json(rows)
    return 0


def _export(args: argparse.Namespace) -> int:
    from app.home.model_library import find_model
    from app.operations.models import write_onnx

    source = find_model(args.model)
    out = args.file or args.out or Path(f"{source.stem}.onnx")
    if out.suffix.lower() != ".onnx":
        raise UserError(f"{out} should end in .onnx.")
    if out.exists() and not args.overwrite:
        raise UserError(f"{out} exists. Choose another name, or add --overwrite.")
    say(f"Exporting {source.stem}; this takes about a minute")
    write_onnx(source, out)
    if args.json:
        print_json({"model": str(out)})
    else:
        print(f"Wrote {out}")
    return 0
