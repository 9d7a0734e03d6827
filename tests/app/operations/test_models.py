import numpy as np
import psutil
import pytest

from app.home.model_library import find_model
from app.operations.models import export_model, frame_from
from app.system.threads.progress import Progress
from detector.errors import Cancelled, UserError
from detector.images import write_jpeg


def test_a_frame_to_try_comes_from_a_flight_a_video_or_a_picture(
    flight, junction_video, junction_frames, tmp_path
):
    def number_of(pixels):
        return np.argmin(
            [np.abs(f.pixels[::4] - pixels[::4] * 1.0).mean() for f in junction_frames]
        )

    write_jpeg(tmp_path / "a.jpg", junction_frames[7].pixels)
    assert number_of(frame_from(tmp_path / "a.jpg", None)) == 7
    assert number_of(frame_from(flight, 1.2)) == 12
    assert number_of(frame_from(flight, None)) == number_of(frame_from(junction_video, None)) == 30
    (tmp_path / "a.mp4").write_text("hello")
    with pytest.raises(UserError, match="not a video"):
        frame_from(tmp_path / "a.mp4", None)


def test_a_cancelled_onnx_export_leaves_no_process_and_no_file(tmp_path):
    def exporters():
        return [each for each in psutil.Process().children() if str(out) in each.cmdline()]

    def cancel_once_it_runs(text):
        progress.cancelled = bool(exporters())

    out, progress = tmp_path / "out" / "a.onnx", Progress(cancel_once_it_runs)
    with pytest.raises(Cancelled):
        export_model(find_model("starter-fast"), out, progress)
    assert not exporters() and not out.parent.exists()


def test_an_onnx_export_that_fails_says_why(tmp_path):
    with pytest.raises(UserError, match=r"^There is no model or file called"):
        export_model(tmp_path / "gone.safetensors", tmp_path / "a.onnx", Progress())
