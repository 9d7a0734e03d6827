"""Packs what `taught.py` needs to train, for a computer that has a GPU but no network.

    python resources/recipes/pack.py DATA OUT

It writes `OUT/part-00` and so on, of 55 MiB each. On the other computer, in one folder:

    cat part-* | tar x
    export HF_HOME=hub HF_HUB_OFFLINE=1
    python resources/recipes/taught.py starter data models

Bring `models/starter.safetensors` back for `taught.py finish`, whose pictures are not packed. The
cut-outs and tiles for the scenes are made first, unless they are beside OUT. Pictures are
compressed further, at their own sizes.
"""

import io
import itertools
import os
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import safetensors.torch
import starter
import starter_open
import starter_thermal
from huggingface_hub import hf_hub_download
from PIL import Image
from stages import running

from detector.images import read_picture
from detector.models.pretrained import DETR, DETR_BACKBONE

PART_BYTES = 55 * 2**20
_JPEG_QUALITY = 85
_DATASETS = ("visdrone/train", "kit", "hit-uav/train")
_SOURCES = (
    starter.make_sources,
    starter_thermal.make_grey_ground,
    starter_open.make_sources,
    starter_open.make_shore,
)


def files_in(folder: Path, name: str) -> Iterator[tuple[str, bytes]]:
    """Yields the name in the archive and the content of each file under a folder."""
    folder = folder.resolve(strict=True)
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        content = path.read_bytes()
        if path.suffix.lower() == ".jpg":
            picture = Image.fromarray(read_picture(path))
            picture.save(smaller := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
            content = min(content, smaller.getvalue(), key=len)
        yield f"{name}/{path.relative_to(folder).as_posix()}", content


def teacher_backbone() -> Iterator[tuple[str, bytes]]:
    """Yields the weights that a teacher starts from, as Hugging Face's cache holds them."""
    path = Path(hf_hub_download(DETR, "model.safetensors"))
    folder, revision = f"hub/hub/{path.parents[2].name}", path.parent.name
    used = {
        name: weights
        for name, weights in safetensors.torch.load_file(path).items()
        if name.startswith(DETR_BACKBONE) and ".layer4." not in name
    }
    yield f"{folder}/refs/main", revision.encode()
    yield f"{folder}/snapshots/{revision}/{path.name}", safetensors.torch.save(used)


def write_parts(files: Iterator[tuple[str, bytes]], out: Path) -> None:
    out.mkdir(parents=True)
    with tempfile.TemporaryFile(dir=out) as whole:
        with tarfile.open(fileobj=whole, mode="w") as archive:
            for name, content in files:
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
        whole.seek(0)
        for number, part in enumerate(iter(lambda: whole.read(PART_BYTES), b"")):
            (out / f"part-{number:02}").write_bytes(part)


if __name__ == "__main__":
    with running(__doc__) as args:
        groups = [
            *(files_in(args.data / name, f"data/{name}") for name in _DATASETS),
            *(files_in(made := make(args), f"models/{made.name}") for make in _SOURCES),
            teacher_backbone(),
        ]
        write_parts(itertools.chain(*groups), args.out)
