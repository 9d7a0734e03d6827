"""Reads the libraries that a checkout needs, and compares their versions as pip does."""

import importlib.metadata
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_REQUIREMENT = re.compile(r"([\w.-]+)>=([\d.]+)(?:,<([\d.]+))?")
_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)([-_.]?(?:a|b|c|rc|pre|dev))?", re.IGNORECASE)


@dataclass(frozen=True)
class Requirement:
    name: str
    oldest: str
    too_new: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := _REQUIREMENT.fullmatch(text.replace(" ", ""))):
            raise ValueError(f"The requirement '{text}' is not of the form NAME>=OLDEST,<TOO_NEW.")
        return cls(*match.groups())

    def __str__(self) -> str:
        return f"{self.name}>={self.oldest}" + (f",<{self.too_new}" if self.too_new else "")

    def admits(self, version: str) -> bool:
        """Says whether a version is in range. `+cpu` is ignored; a bound's pre-release is out."""
        if not (match := _VERSION.match(version)):
            return False
        release, is_final = _release(match[1]), not match[2]
        if self.too_new and release >= _release(self.too_new):
            return False
        return (release, is_final) >= (_release(self.oldest), True)

    def is_met(self) -> bool:
        """Says whether the running Python has an admissible version installed."""
        return self.admits(installed_version(self.name))


def installed_version(name: str) -> str:
    """Returns a package's version, or an empty string if it is absent or only half recorded."""
    try:
        return importlib.metadata.metadata(name).get_all("Version", [""])[0]
    except importlib.metadata.PackageNotFoundError:
        return ""


def read_requirements(checkout: Path, *extras: str) -> list[Requirement]:
    project = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["project"]
    optional = [text for extra in extras for text in project["optional-dependencies"][extra]]
    return [Requirement.parse(text) for text in project["dependencies"] + optional]


def _release(numbers: str) -> tuple[int, ...]:
    """Parses a version's numbers without trailing zeros, so that 2.0 equals 2."""
    return tuple(map(int, re.sub(r"(\.0+)+$", "", numbers).split(".")))
