"""Puts Skytally among the computer's apps, so that it starts without a terminal.

Each kind of launcher runs one script in the data folder, which names this copy of Skytally.
"""

import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import platformdirs
from PIL import Image

import app
from app.home import mac_bundle
from app.home.paths import home
from detector.atomic import replacing, write_atomically
from detector.errors import UserError

# WScript.Shell would mangle names outside the system's code page. Values come through the
# environment, so that none is read as PowerShell.
_MAKE_SHORTCUT = (
    "$ErrorActionPreference = 'Stop'; $shell = New-Object -ComObject Shell.Application; "
    "$link = $shell.NameSpace($env:LINK_FOLDER).ParseName($env:LINK_NAME).GetLink; "
    "$link.Path = $env:LINK_PROGRAM; $link.Arguments = $env:LINK_ARGUMENTS; "
    "$link.SetIconLocation($env:LINK_ICON, 0); $link.Save()"
)

# With no terminal, a failure before the window would look as if nothing had happened. The system
# shows the reason, as Qt may be what is missing. A window that has opened ends the process itself.
_START = """\
# Starts Skytally from the desktop, with {python!a}.
import io, os, pathlib, runpy, sys, webbrowser
os.environ['SKYTALLY_HOME'] = {chosen!a}
sys.path.insert(0, {root!a})
sys.stdout = sys.stderr = said = io.StringIO()
try:
    runpy.run_module('app', run_name='__main__')
    sys.exit()
except SystemExit as ending:
    if not ending.code:
        raise
except Exception as error:
    print(error)
note = pathlib.Path(__file__).with_name('Skytally could not start.txt')
note.write_text(f'{{note.stem}}.\\n\\n{{said.getvalue()}}\\n' + {remedy!a}, 'utf-8', 'replace')
webbrowser.open(note.as_uri())
sys.exit(1)
"""
_REMEDY = (
    "If Skytally has been updated or moved, start it once from its folder: with Start Skytally, "
    "or in a terminal with `python main.py` or `skytally`."
)


def launcher_path(system: str = sys.platform) -> Path:
    if system == "win32":
        roaming = platformdirs.user_data_path(roaming=True)
        return roaming / "Microsoft/Windows/Start Menu/Programs/Skytally.lnk"
    if system == "darwin":
        return Path.home() / "Applications/Skytally.app"
    return platformdirs.user_data_path() / "applications/skytally.desktop"


def has_launcher() -> bool:
    """Says whether there is a launcher, and it starts this copy of Skytally."""
    try:
        return launcher_path().exists() and _data_file("start.py").read_bytes() == _start_script()
    except OSError:
        return False


def add_launcher(icon_png: bytes, system: str = sys.platform) -> str:
    """Installs the launcher, and returns where the operator will find it, in words."""
    write_atomically(script := _data_file("start.py"), _start_script())
    command, path = [sys.executable, "-P", str(script)], launcher_path(system)
    if system == "win32":
        _write_shortcut(path, command, icon_png)
        return "the Start menu"
    if system == "darwin":
        _write_bundle(path, command, icon_png)
        return "Applications, in your home folder"
    _write_desktop_entry(path, command, icon_png)
    return "the applications menu"


def _data_file(name: str) -> Path:
    return home().absolute() / "launcher" / name


def _start_script() -> bytes:
    chosen = str(home().absolute()) if os.environ.get("SKYTALLY_HOME") else ""
    root = str(Path(app.__file__).resolve().parents[1])
    return _START.format(python=sys.executable, chosen=chosen, root=root, remedy=_REMEDY).encode()


def _write_desktop_entry(path: Path, command: list[str], icon_png: bytes) -> None:
    write_atomically(icon := _data_file("icon.png"), icon_png)
    # Through sh, as GNOME looks for the program before it undoes the doubling of a `%`.
    words = ['exec "$@"', "skytally", *command]
    quoted = ('"' + re.sub(r'["`$\\]', r"\\\g<0>", word).replace("%", "%%") + '"' for word in words)
    fields = {
        "Type": "Application",
        "Name": "Skytally",
        "Comment": "Finds and counts what your drone sees",
        "Exec": f"/bin/sh -c {' '.join(quoted)}",
        "Icon": str(icon),
        "Terminal": "false",
        "Categories": "AudioVideo;Video;",
        "StartupWMClass": "Skytally",
    }
    escapes = str.maketrans({"\\": r"\\", "\n": r"\n", "\t": r"\t", "\r": r"\r"})
    lines = (f"{name}={value.translate(escapes)}\n" for name, value in fields.items())
    write_atomically(path, f"[Desktop Entry]\n{''.join(lines)}".encode(errors="surrogateescape"))


def _write_bundle(path: Path, command: list[str], icon_png: bytes) -> None:
    write_atomically(path / mac_bundle.ICON, _converted(icon_png, "ICNS"))
    with replacing(path / mac_bundle.PROGRAM) as partial:
        partial.write_bytes(os.fsencode(f"#!/bin/sh\nexec {shlex.join(command)}\n"))
        partial.chmod(0o755)
    write_atomically(path / mac_bundle.INFO, mac_bundle.info_plist("app.skytally.launcher"))


def _write_shortcut(path: Path, command: list[str], icon_png: bytes) -> None:
    write_atomically(icon := _data_file("icon.ico"), _converted(icon_png, "ICO"))
    write_atomically(path, b"")  # the shell only edits a shortcut that exists
    values = {
        "LINK_FOLDER": str(path.parent),
        "LINK_NAME": path.name,
        "LINK_PROGRAM": str(Path(command[0]).with_name("pythonw.exe")),  # which has no console
        "LINK_ARGUMENTS": subprocess.list2cmdline(command[1:]),
        "LINK_ICON": str(icon),
    }
    try:
        subprocess.run(
            ["powershell", "-NoProfile", "-NonInteractive", "-Command", _MAKE_SHORTCUT],
            env=os.environ | values,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except (OSError, subprocess.SubprocessError):
        path.unlink()
        raise UserError(
            "PowerShell could not make the shortcut. Make one by hand, to: "
            f'"{values["LINK_PROGRAM"]}" {values["LINK_ARGUMENTS"]}'
        ) from None


def _converted(png: bytes, kind: str) -> bytes:
    content = io.BytesIO()
    Image.open(io.BytesIO(png)).save(content, kind)
    return content.getvalue()
