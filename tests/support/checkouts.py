"""The real launcher in a checkout with a stand-in app, and wheels for it in a local folder."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

from tests.support.tools import ROOT

APP = """
import importlib.metadata, helper, probe
def main(arguments):
    print(importlib.metadata.version("skytally-probe"), arguments)
    return 7
"""


def write_wheel(folder, name, version, files, needs=None):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    record = f"{name}-{version}.dist-info"
    contents = dict.fromkeys(files, "") | {
        f"{record}/METADATA": metadata + (f"Requires-Dist: {needs}\n" if needs else ""),
        f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in contents.items():
            wheel.writestr(path, text)
        wheel.writestr(f"{record}/RECORD", "".join(f"{path},,\n" for path in contents))


@dataclass(frozen=True)
class Checkout:
    folder: Path
    wheels: Path

    @classmethod
    def create(cls, folder, wheels, requirement):
        shutil.copytree(ROOT / "app/system", folder / "app/system")
        shutil.copy(ROOT / "main.py", folder)
        (folder / "pyproject.toml").write_text(f'[project]\ndependencies = ["{requirement}"]')
        (folder / "app/__init__.py").touch()
        (folder / "app/cli.py").write_text(APP)
        return cls(folder, wheels)

    @property
    def venv(self):
        return self.folder / ".venv"

    @property
    def site_packages(self):
        return Path(sysconfig.get_path("purelib", "venv", {"base": str(self.venv)}))

    def copied_to(self, folder):
        return replace(self, folder=shutil.copytree(self.folder, folder, symlinks=True))

    def run(self, *, offline=False):
        source = self.folder if offline else self.wheels
        pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": source.as_uri()}
        command = [sys.executable, self.folder / "main.py", "a b"]
        return subprocess.run(
            command, env=os.environ | pip, capture_output=True, text=True, input="", timeout=300
        )
