"""Trains the fast starter model. Run it again to continue after an interruption.

    python resources/recipes/starter_fast.py DATA OUT.safetensors [more options of `train`]

DATA holds `visdrone/train` and `kit`. Use the Python that has Skytally's libraries.
"""

import sys

from starter import NARROWED, set_threshold, train_in_colour

SCHEDULE = (
    "--from", "starter", "--width", "0.375", "--neck-channels", "64", "--attention", "none",
    "--no-asff", "--steps", "6000", "--rate", "0.0035",
)  # fmt: skip
CARD = (
    "--limit", "It trades accuracy for speed, and finds fewer people than starter. Use it "
    "to watch live on a slow computer, and examine the recording with starter.",
)  # fmt: skip

if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    data, out, *options = sys.argv[1:]
    status = train_in_colour(data, out, *NARROWED, *SCHEDULE, *CARD, *options)
    sys.exit(status or set_threshold(out))
