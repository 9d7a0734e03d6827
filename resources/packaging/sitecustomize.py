"""Runs as the self-contained folder's Python starts, and makes up for what the system lacks.

The system's own libraries and fonts come first, since they fit its graphics driver and languages.
"""

import ctypes
import os
import sys
from pathlib import Path

from app.system.prerequisites import LINUX_LIBRARIES

_RUNTIME = Path(sys.prefix)
_SYSTEM_FONTS = Path("/etc/fonts/fonts.conf")
# Debian's packages of the others bring these with them.
_ALSO_LINKED = (
    "libexpat.so.1", "libfreetype.so.6", "libgthread-2.0.so.0", "libICE.so.6", "libSM.so.6",
    "libXext.so.6", "libxcb-sync.so.1", "libxcb-xfixes.so.0",
)  # fmt: skip

# These libraries would otherwise look for their files in the folder where they were built.
if (_authorities := _RUNTIME / "ssl" / "cacert.pem").is_file():
    os.environ.setdefault("SSL_CERT_FILE", str(_authorities))
if sys.platform == "linux":
    _fonts = _SYSTEM_FONTS if _SYSTEM_FONTS.is_file() else _RUNTIME / "desktop" / "fonts.conf"
    os.environ.setdefault("FONTCONFIG_FILE", str(_fonts))
    for _name in (*LINUX_LIBRARIES, *_ALSO_LINKED):  # once loaded, a library is found by its name
        try:
            ctypes.CDLL(_name)
        except OSError:
            ctypes.CDLL(str(_RUNTIME / "desktop" / _name))
