"""Trains the fast starter model. Run it again to continue after an interruption.

    python resources/recipes/starter_fast.py DATA OUT.safetensors

DATA is as for `starter.py`.
"""

from calibrating import calibrate
from stages import Settings, running, train_in_stages
from starter import LAST, PRUNED, train_in_colour

NARROW = Settings(
    parent="starter", width=0.375, neck_channels=64, attention="none", asff=False, steps=6000,
    learning_rate=0.0035,
)  # fmt: skip
ZOOMED = Settings(steps=2700, learning_rate=0.002, most_zoom=2.8, paste_share=0.5, seed=1)
CARD = Settings(
    limit=(
        "It trades accuracy for speed, and finds fewer people than starter. Use it to watch live "
        "on a slow computer, and examine the recording with starter.",
    )
)
STAGES = {
    "narrow": PRUNED | NARROW | CARD,
    "zoomed": PRUNED | ZOOMED,
    "scenes": PRUNED | LAST | Settings(steps=3500),
    "last": PRUNED | LAST | Settings(steps=4000, learning_rate=0.002, seed=7),
}

if __name__ == "__main__":
    with running(__doc__) as args:
        train_in_stages(train_in_colour, args, STAGES)
        calibrate(args.out, args.data, args.device)
