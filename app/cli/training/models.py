"""Lists, adds, chooses, rolls back, renames, removes or exports models."""

import argparse
import shutil
from pathlib import Path

from app.cli.options import add_json_option, number
from app.cli.output import print_json, say
from detector.errors import UserError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", choices=("list", "add", "use", "rollback", "export", "rename", "remove"))
    add("model", nargs="?", metavar="MODEL", help="a name or file; to add, also a Hugging Face one")
    add("target", nargs="?", metavar="OUT.onnx|NAME", help="the file to export to, or the new name")
    add("--out", type=Path, metavar="OUT.onnx", help="for export; default: MODEL.onnx")
    add("--class", dest="class_name", metavar="CLASS", help="for rename: rename this class of it")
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
    if args.action == "rename":
        return _rename(args)
    if args.target or args.out or args.class_name:
        raise UserError(f"`models {args.action}` takes one model at a time.")
    if args.action == "remove":
        from app.operations.model_upkeep import remove_model

        remove_model(find_model(args.model), _delete)
    elif args.action == "add":
        say(f"Added as {add_model(args.model, args.scale).stem}")
    elif args.action != "list":
        from app.home.model_library import forget_model
        from app.operations.models import use_model
        from app.retraining.promotion import model_before

        path = find_model(args.model)
        if wanted := model_before(path) if args.action == "rollback" else path:
            use_model(wanted)
        else:
            forget_model()
    return _list(args.json)


def _rename(args: argparse.Namespace) -> int:
    from app.home.model_library import find_model
    from app.operations.model_upkeep import rename_class, rename_model

    if not args.target:
        raise UserError(f"Give the new name too, as in `skytally models rename {args.model} yard`.")
    if args.class_name:
        rename_class(find_model(args.model), args.class_name, args.target)
    else:
        rename_model(find_model(args.model), args.target)
    return _list(args.json)


def _delete(path: Path) -> bool:
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    return True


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
    out = Path(args.target or args.out or f"{source.stem}.onnx")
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
