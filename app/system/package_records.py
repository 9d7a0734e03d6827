"""Reads pip's records in a site-packages folder, to find what an interruption left half made."""

import re
from collections.abc import Iterable
from pathlib import Path

from app.system.requirements import installed_version

_TOP_LEVEL_ENTRY = re.compile(r"\n(\w[\w.-]*)[/,]")
_UNCONDITIONAL_DEPENDENCY = re.compile(r"\nRequires-Dist: ([\w.-]+)[^;\n]*(?=\n)")


def unfinished_records(site_packages: Path) -> list[Path]:
    """Returns the `.dist-info` folders of incomplete packages that pip takes as installed."""
    return [record for record in _records(site_packages).values() if not _is_whole(record)]


def lacks_dependencies(site_packages: Path, names: Iterable[str]) -> bool:
    """Says whether any of these packages, or of their unconditional dependencies, is absent."""
    records = _records(site_packages)
    waiting, seen = set(map(_normalized, names)), set[str]()
    while waiting:
        seen.add(name := waiting.pop())
        if name in records:
            needed = _UNCONDITIONAL_DEPENDENCY.findall(_text(records[name] / "METADATA"))
            waiting |= set(map(_normalized, needed)) - seen
        elif not installed_version(name):  # an environment may borrow the system's packages
            return True
    return False


def _records(site_packages: Path) -> dict[str, Path]:
    """Maps each package to its `.dist-info`, except one that pip is replacing (marked by `~`)."""
    folders = site_packages.glob("[!~.]*.dist-info")
    return {_normalized(folder.name.partition("-")[0]): folder for folder in folders}


def _is_whole(record: Path) -> bool:
    """Says whether a package was fully installed: pip writes INSTALLER after its last file. Only
    the top folders and modules are looked for, as this runs at every start."""
    files = _text(record / "RECORD")
    if not (files and (record / "INSTALLER").exists() and _text(record / "METADATA")):
        return False
    entries = set(_TOP_LEVEL_ENTRY.findall(f"\n{files}")) - {"__pycache__"}
    return all((record.parent / entry).exists() for entry in entries)


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "replace")
    except FileNotFoundError:
        return ""


def _normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
