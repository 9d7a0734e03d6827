"""Keeps documents of one kind in the data folder, as JSON files with a format version."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar
from urllib.parse import quote

import filelock
import msgspec

from app.home.paths import home
from app.home.settings import is_newer
from detector.atomic import write_atomically
from detector.errors import UserError
from detector.labels.text import tidy

T = TypeVar("T")
_LOCK_TIMEOUT_S = 5
_LONGEST_NAME = 80


@dataclass(frozen=True)
class DocumentFolder(Generic[T]):
    """A folder with a file for each document, which is named for the document's id."""

    name: str
    noun: str
    """What the operator calls one document."""
    kind: type[T]
    format_version: int

    def all(self) -> list[T]:
        """Returns every document, but for those whose files cannot be used."""
        documents = []
        for path in (home() / self.name).glob("[!.]*.json"):
            with suppress(UserError):
                documents.append(self._decode(path))
        return documents

    def holds(self, document_id: str) -> bool:
        return self._path(document_id).exists()

    def read(self, document_id: str) -> T | None:
        return self._decode(self._path(document_id)) if self.holds(document_id) else None

    def write(self, document_id: str, document: T) -> None:
        text = msgspec.json.format(msgspec.json.encode(document))
        write_atomically(self._path(document_id), text)

    def delete(self, document_id: str) -> None:
        with self.locked():
            self._path(document_id).unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other threads and programs from changing the folder, between a read and a write."""
        try:
            with filelock.FileLock(home() / f".{self.name}", _LOCK_TIMEOUT_S):
                yield
        except OSError as error:
            raise UserError(
                f"{self.name.capitalize()} cannot be changed ({error}). Check {home()}."
            ) from None

    def free_name(self, name: str, taken: list[str]) -> str:
        """Returns a name as it is stored, unless it is unfit or another document has it."""
        name = tidy(name)
        if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
            raise UserError(f"A {self.noun} needs a name of up to {_LONGEST_NAME} letters.")
        for other in taken:
            if other.casefold() == name.casefold():
                raise UserError(
                    f"There is a {self.noun} called {other} already. Choose another name."
                )
        return name

    def _path(self, document_id: str) -> Path:
        return home() / self.name / f"{quote(document_id, safe='')}.json"

    def _decode(self, path: Path) -> T:
        try:
            if is_newer(text := path.read_text("utf-8-sig"), self.format_version):
                raise UserError(f"{path} was written by a newer Skytally. Update this one.")
            return msgspec.json.decode(text, type=self.kind)
        except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
            raise UserError(
                f"The {self.noun} in {path} cannot be read ({error}). Delete it."
            ) from None
