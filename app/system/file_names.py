"""Makes file names from text that the operator, or someone else's file, has given."""

import re

_LONGEST_STEM_BYTES = 120
_RESERVED = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?= *(\.|$))", re.IGNORECASE)


def file_stem(name: str) -> str:
    """Turns a name into a file stem that Windows, macOS and Linux all accept."""
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name).encode(errors="ignore")
    stem = stem[:_LONGEST_STEM_BYTES]
    return _RESERVED.sub(r"\1_", stem.decode(errors="ignore").strip(". ")) or "Flight"
