"""`train --ablation`: trains each row with each seed, and writes the table. It always resumes."""

import argparse
import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from app.cli.ablations import ABLATIONS, Row
from app.cli.output import print_json, say
from app.cli.score_table import scores_json
from app.cli.train_options import with_preset
from app.cli.train_run import train_once
from detector.atomic import write_atomically
from detector.errors import UserError
from detector.training.process_group import ProcessGroup

_NOT_PART_OF_A_RUN = {"out", "seeds", "json", "device", "resume", "overwrite"}
_COLUMNS = {
    "mAP": ("voc_map_11",),
    "far mAP": ("subsets", "far", "voc_map_11"),
    "near mAP": ("subsets", "near", "voc_map_11"),
    "mean IoU": ("mean_iou",),
    "COCO AP50": ("ap50",),
    "COCO AP": ("ap",),
}


def run_ablation(args: argparse.Namespace, process_group: ProcessGroup) -> int:
    rows = ABLATIONS[args.ablation]
    if not all(seed.strip().isdecimal() for seed in args.seeds.split(",")):
        raise UserError(f"--seeds {args.seeds} should be whole numbers, as in --seeds 0,1.")
    if process_group.leads:
        _claim_folder(args)
    for seed in map(int, args.seeds.split(",")):
        for row in rows:
            result = args.out / f"{row.name}.seed{seed}.json"
            if process_group.mean(process_group.leads and result.exists()):
                continue
            say(f"{row.name}, seed {seed}")
            # One scoring, so that the pictures in the table never chose a checkpoint.
            run = {"seed": seed, "evaluations": 1, "resume": True, "overwrite": True}
            options = vars(args) | row.options | run | {"out": result.with_suffix(".safetensors")}
            end, test = train_once(with_preset(argparse.Namespace(**options)), process_group)
            if process_group.leads:
                if not (scores := test or end.best):
                    raise UserError("An ablation needs pictures to score. Use --val or --holdout.")
                figures = scores_json(scores) | {"steps": end.step, "elapsed_s": end.elapsed_s}
                write_atomically(result, json.dumps(figures).encode())
                _write_table(args.out, rows)
    if process_group.leads and args.json:
        results = {row.name: _results(args.out, row) for row in rows}
        print_json({"table": str(args.out / "table.md"), "rows": results})
    elif process_group.leads:
        print(_write_table(args.out, rows), end="")
    return 0


def _claim_folder(args: argparse.Namespace) -> None:
    """Runs made with other options must not end up in one table."""
    path = args.out / "options.json"
    options = {name: value for name, value in vars(args).items() if name not in _NOT_PART_OF_A_RUN}
    text = json.dumps(options, default=str, indent=1, sort_keys=True)
    if path.exists() and path.read_text() != text:
        raise UserError(f"{args.out} holds an ablation with other options. Use another --out.")
    if not path.exists() and args.out.is_dir() and any(args.out.iterdir()):
        raise UserError(f"{args.out} is not empty. Use another --out.")
    write_atomically(path, text.encode())


def _results(folder: Path, row: Row) -> list[dict[str, Any]]:
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob(f"{row.name}.seed*.json"))]


def _write_table(folder: Path, rows: Sequence[Row]) -> str:
    lines = [["Row", *_COLUMNS, "Paper's mAP", "Paper's far mAP"]]
    lines.append(["---"] * len(lines[0]))
    for row in rows:
        results = _results(folder, row)
        cells = [_cell(results, keys) for keys in _COLUMNS.values()]
        paper = [f"{value:.2f}" if value else "" for value in (row.paper_map, row.paper_far_map)]
        lines.append([row.name, *cells, *paper])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    table += "\nOut of 100: the mean, then each seed. mAP is VOC's 11-point measure.\n"
    write_atomically(folder / "table.md", table.encode())
    return table


def _cell(results: list[Any], keys: Sequence[str]) -> str:
    for key in keys:
        results = [result[key] for result in results if key in result]
    if not results:
        return ""
    return f"{100 * statistics.mean(results):.1f} ({', '.join(f'{100 * r:.1f}' for r in results)})"
