"""`detect --explain`: a Grad-CAM picture of one detection."""

from pathlib import Path

from app.cli.output import say
from detector.atomic import write_atomically
from detector.boxes import Detections
from detector.errors import UserError
from detector.images import Picture, encoded
from detector.inference.runtime import ForeignModel
from detector.models.checkpoint import Model
from detector.training.grad_cam import grad_cam, render


def explain(
    model: Model | ForeignModel, picture: Picture, found: Detections, number: int, out: Path
) -> None:
    """`number` counts from 1, best score first."""
    if not isinstance(model, Model):
        raise UserError("Only Skytally and Darknet models can be explained.")
    if number > len(found):
        raise UserError(f"There is no detection {number}: the picture has {len(found)}.")
    box, class_id = found.xyxy[number - 1], int(found.class_ids[number - 1])
    heat = grad_cam(model, picture, box, class_id)
    write_atomically(out, encoded(render(picture, box, heat), "PNG"))
    say(f"Wrote {out}: {model.card.classes[class_id]} at {box.round().astype(int).tolist()}")
