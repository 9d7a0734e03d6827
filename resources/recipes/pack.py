"""Packs all that `taught.py` needs, for a computer that has a GPU but no network.

    python resources/recipes/pack.py DATA OUT

It writes `OUT/part-00` and so on, of 60 MiB each. On the other computer, in one folder:

    cat part-* | tar x
    export HF_HOME=hub HF_HUB_OFFLINE=1
    python resources/recipes/taught.py all data models --slice-minutes 8

The scenes outside towns are made first, unless `wild` is beside OUT. Pictures are compressed
further, at their own sizes.
"""

import io
import itertools
import os
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

from huggingface_hub import hf_hub_download
from PIL import Image
from stages import running
from starter import make_scenes
from verifier_network import BACKBONE

from detector.images import read_picture

PART_BYTES = 60 * 2**20
# Each folder's JPEG quality. The stills of the ground are used at half their size or less.
_QUALITIES = {"visdrone/train": 80, "kit": 85, "hit-uav/train": 90, "maritime": 80,
              "ground/caliterra": 50, "ground/lewis": 50}  # fmt: skip
_SCENE_QUALITY = 80
_PRETRAINED = ("facebook/detr-resnet-50", BACKBONE)


def files_in(folder: Path, name: str, quality: int) -> Iterator[tuple[str, bytes]]:
    """Yields the name in the archive and the content of each file under a folder."""
    folder = folder.resolve(strict=True)
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        content = path.read_bytes()
        if path.suffix.lower() == ".jpg":
            Image.fromarray(read_picture(path)).save(
                smaller := io.BytesIO(), "JPEG", quality=quality
            )
            content = min(content, smaller.getvalue(), key=len)
        yield f"{name}/{path.relative_to(folder).as_posix()}", content


def pretrained(name: str) -> Iterator[tuple[str, bytes]]:
    """Yields a model's weights as Hugging Face's cache holds them."""
    weights = Path(hf_hub_download(name, "model.safetensors"))
    folder, revision = f"hub/hub/{weights.parents[2].name}", weights.parent.name
    yield f"{folder}/refs/main", revision.encode()
    yield f"{folder}/snapshots/{revision}/{weights.name}", weights.read_bytes()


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
            *(
                files_in(args.data / name, f"data/{name}", each)
                for name, each in _QUALITIES.items()
            ),
            files_in(make_scenes(args), "models/wild", _SCENE_QUALITY),
            *map(pretrained, _PRETRAINED),
        ]
        write_parts(itertools.chain(*groups), args.out)
