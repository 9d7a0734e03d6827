"""Reads label files as text, XML or JSON, with errors that name the file and the line."""

import csv
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar
from unicodedata import normalize
from xml.etree import ElementTree

import msgspec

from detector.errors import UserError

MAX_TEXT_BYTES = 50_000_000
MAX_DOCUMENT_BYTES = 1_000_000_000  # COCO's own training labels are 470 MB
_DEFAULT_VALUES = {"", "0", "0.0", "false", "null", "[]", "{}", "unspecified", "unknown"}

T = TypeVar("T")


def read_text(path: Path, limit_bytes: int = MAX_TEXT_BYTES) -> str:
    try:
        return _checked(path, limit_bytes).read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text. Save it again as UTF-8.") from None


def read_lines(path: Path, limit_bytes: int = MAX_TEXT_BYTES) -> Iterator[tuple[str, str]]:
    """Yields the place to cite and the text of each line that is not blank."""
    for number, line in enumerate(read_text(path, limit_bytes).split("\n"), start=1):
        if line.strip().strip(",; \t\x1a"):
            yield f"{path}, line {number}", line.strip()


def cells(line: str, separator: str, place: str) -> list[str]:
    """Splits one line of CSV into its cells."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise UserError(f"{place}: not a readable row ({error}). Correct it.") from None


def read_xml(path: Path) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(_checked(path, MAX_DOCUMENT_BYTES).read_bytes().lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(f"{path}: not readable XML ({error}). Export it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # a namespace would hide it from every search
    return root


def read_json(path: Path, shape: type[T]) -> T:
    """Reads only the fields that `shape` names, so masks and embedded pictures cost no memory."""
    try:
        return msgspec.json.decode(read_text(path, MAX_DOCUMENT_BYTES), type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{path}: not readable ({error}). Export it again.") from None


def is_set(value: object) -> bool:
    """Returns whether an optional field holds more than the default that labelling tools write."""
    return bool(value) and str(value).strip().lower() not in _DEFAULT_VALUES


def fields_set(fields: object) -> set[str]:
    """Returns the names of a dictionary's fields that are set. Any other value has none."""
    return {name for name in fields if is_set(fields[name])} if isinstance(fields, dict) else set()


def tidy(name: str) -> str:
    """Normalises a name's Unicode and spaces, so that it matches what a person types for it."""
    return " ".join(normalize("NFC", name).split())


def numbers(fields: Sequence[str | float], place: str, expected: str) -> list[float]:
    """Parses finite numbers, or raises an error that says what was `expected` at that place."""
    try:
        values = [float(field) for field in fields]
        if all(math.isfinite(value) and abs(value) < 1e9 for value in values):
            return values
    except ValueError:
        pass
    raise bad_row(place, fields, expected)


def bad_row(place: str, fields: Sequence[object], expected: str) -> UserError:
    found = " ".join(map(str, fields))[:80]
    return UserError(f"{place}: expected {expected}, found '{found}'. Correct it.")


def _checked(path: Path, limit_bytes: int) -> Path:
    if path.stat().st_size > limit_bytes:
        raise UserError(f"{path}: over {limit_bytes // 10**6} MB, too large for a label file.")
    return path
