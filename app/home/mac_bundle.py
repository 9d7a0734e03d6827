"""Writes what makes a folder an application on macOS. It needs only the standard library."""

import platform
import plistlib

PROGRAM, ICON = "Contents/MacOS/skytally", "Contents/Resources/icon.icns"
INFO = "Contents/Info.plist"


def info_plist(identifier: str) -> bytes:
    return plistlib.dumps(
        {
            "CFBundleName": "Skytally",
            "CFBundleIdentifier": identifier,
            "CFBundlePackageType": "APPL",
            "CFBundleExecutable": PROGRAM.rpartition("/")[2],
            "CFBundleIconFile": ICON.rpartition("/")[2],
            "LSArchitecturePriority": [platform.machine()],  # or a script is run under Rosetta
            "NSHighResolutionCapable": True,
            "NSCameraUsageDescription": "To show video from a capture card or a camera.",
            "NSLocalNetworkUsageDescription": "To receive video from your drone's controller.",
        }
    )
