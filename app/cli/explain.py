"""Draws a Grad-CAM picture of one detection, for `detect --explain`."""

from pathlib import Path

from app.cli.output import say
from detector.atomic import write_atomically
from detector.boxes import Detections
from detector.errors import UserError
from detector.images import Picture, encoded
from detector.inference.loading import open_model
from detector.models.checkpoint import Model
from detector.training.grad_cam import grad_cam, render


def explain(model_path: Path, picture: Picture, found: Detections, number: int, out: Path) -> None:
    """Writes the picture for the detection with this `number`, counted from 1 and best first."""
    model = open_model(model_path)
    if not isinstance(model, Model):
        raise UserError("Only Skytally and Darknet models can be explained.")
    if number > len(found):
        raise UserError(f"There is no detection {number}: the picture has {len(found)}.")
    box, class_id = found.xyxy[number - 1], int(found.class_ids[number - 1])
    heat = grad_cam(model, picture, box, class_id)
    write_atomically(out, encoded(render(picture, box, heat), "PNG"))
    say(f"Wrote {out}: {model.card.classes[class_id]} at {box.round().astype(int).tolist()}")
