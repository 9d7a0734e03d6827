"""Trains the fast starter model. Run it again to continue after an interruption.

    python resources/recipes/starter_fast.py DATA OUT.safetensors [more options of `train`]

DATA holds `visdrone/train` and `kit`. Use the Python that has Skytally's libraries.
"""

import sys

from starter import NARROWED, set_threshold, train_in_colour, train_in_stages

SCHEDULE = (
    "--from", "starter", "--width", "0.375", "--neck-channels", "64", "--attention", "none",
    "--no-asff", "--steps", "6000", "--rate", "0.0035",
)  # fmt: skip
ZOOMED = (
    "--steps", "2700", "--rate", "0.002", "--most-zoom", "2.8", "--paste", "0.5", "--seed", "1",
)  # fmt: skip
CARD = (
    "--limit", "It trades accuracy for speed, and finds fewer people than starter. Use it "
    "to watch live on a slow computer, and examine the recording with starter.",
)  # fmt: skip
STAGES = {"narrow": (*NARROWED, *SCHEDULE, *CARD), "zoomed": (*NARROWED, *ZOOMED)}

if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    data, out, *options = sys.argv[1:]
    sys.exit(train_in_stages(train_in_colour, data, out, STAGES, *options) or set_threshold(out))
