"""Finds the picture that a label file speaks of."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

from detector.images import IMAGE_SUFFIXES


def name_key(name: str) -> str:
    """The same for a name as Windows, macOS and Linux would write it."""
    return normalize("NFC", name).casefold()


class PictureIndex:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths
        self._by_stem = defaultdict(list)
        for path in paths:
            self._by_stem[name_key(path.stem)].append(path)

    def find(self, name: str, label_file: Path) -> Path | None:
        """`name` is a stem, or a path from another computer. Among namesakes, takes the one
        whose folders are most like those in `name`, and then like the label file's."""
        written = PureWindowsPath(name)  # which reads both kinds of slash
        stem = written.stem if written.suffix.lower() in IMAGE_SUFFIXES else written.name
        wanted = [name_key(part) for part in reversed(written.parts)]
        folders = set(label_file.parent.parts)

        def likeness(path: Path) -> tuple[list[bool], int]:
            ends = map(name_key, reversed(path.parts))
            agreement = [a == b for a, b in zip(wanted, ends, strict=False)]
            return agreement, -len(folders ^ set(path.parent.parts))

        return max(self._by_stem.get(name_key(stem), ()), key=likeness, default=None)
