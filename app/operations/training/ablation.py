"""Trains each row of an ablation with each seed, and writes the table. It always resumes."""

import itertools
import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.operations.training.ablation_rows import Row
from app.operations.training.run import train_model
from app.operations.training.scoring import scores_json
from app.operations.training.settings import TrainingSettings
from app.system.threads.progress import Notify
from detector.atomic import write_atomically
from detector.errors import UserError
from detector.training.loop import Report
from detector.training.process_group import ProcessGroup

_COLUMNS = {
    "mAP": ("voc_map_11",),
    "far mAP": ("subsets", "far", "voc_map_11"),
    "near mAP": ("subsets", "near", "voc_map_11"),
    "mean IoU": ("mean_iou",),
    "COCO AP50": ("ap50",),
    "COCO AP": ("ap",),
}


def run_ablation(
    datasets: Sequence[Path],
    folder: Path,
    settings: TrainingSettings,
    rows: Sequence[Row],
    seeds: Sequence[int],
    process_group: ProcessGroup,
    report: Report,
    say: Notify,
) -> None:
    """Trains each row and seed that has no result in the folder yet."""
    # Each run is scored once, so that the pictures in the table never chose a checkpoint.
    settings = replace(settings, evaluations=1, resume=True, overwrite=True)
    for seed, row in itertools.product(seeds, rows):
        result = folder / f"{row.name}.seed{seed}.json"
        if process_group.mean(process_group.is_leader and result.exists()):  # on the leader's disk
            continue
        say(f"{row.name}, seed {seed}")
        out, own = result.with_suffix(".safetensors"), replace(settings | row.settings, seed=seed)
        end, test = train_model(datasets, out, own, process_group, report)
        if process_group.is_leader:
            if not (scores := test or end.best):
                raise UserError("An ablation needs pictures to score. Use --val or --holdout.")
            figures = scores_json(scores) | {"steps": end.step, "elapsed_s": end.elapsed_s}
            write_atomically(result, json.dumps(figures).encode())
            write_table(folder, rows)


def claim_folder(folder: Path, options: Mapping[str, object]) -> None:
    """Records an ablation's options in its folder. Refuses a folder that holds anything else, so
    that runs with different options never share a table."""
    path = folder / "options.json"
    text = json.dumps(options, default=str, indent=1, sort_keys=True)
    if path.exists() and path.read_text() != text:
        raise UserError(f"{folder} holds an ablation with other options. Use another --out.")
    if not path.exists() and folder.is_dir() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Use another --out.")
    write_atomically(path, text.encode())


def row_results(folder: Path, row: Row) -> list[dict[str, Any]]:
    """Returns the stored scores of one row, for each seed that has finished."""
    return [json.loads(path.read_bytes()) for path in sorted(folder.glob(f"{row.name}.seed*.json"))]


def write_table(folder: Path, rows: Sequence[Row]) -> str:
    """Writes the results so far to `table.md`, and returns its text."""
    lines = [["Row", *_COLUMNS, "Paper's mAP", "Paper's far mAP"]]
    lines.append(["---"] * len(lines[0]))
    for row in rows:
        results = row_results(folder, row)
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
