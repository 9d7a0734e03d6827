"""Saves a report in the form that its file's suffix names."""

import importlib
from pathlib import Path

from app.export.report.blocks import Report
from app.system.threads.progress import OnProgress
from detector.atomic import write_atomically
from detector.errors import UserError

_LAYOUTS = {".xlsx": "xlsx_file", ".pdf": "pdf_file", ".html": "html_file", ".htm": "html_file"}
"""Each module is imported only when it is needed, as their libraries are slow to load."""
SUFFIXES = tuple(_LAYOUTS)


def is_workbook(out: Path) -> bool:
    return out.suffix.lower() == ".xlsx"


def save_report(report: Report, out: Path, progress: OnProgress) -> None:
    if not (module := _LAYOUTS.get(out.suffix.lower())):
        raise UserError(f"{out.name} should end in one of {' '.join(SUFFIXES)}.")
    layout = importlib.import_module(f"app.export.report.{module}").layout
    write_atomically(out, layout(report, progress))
