import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

from app.cli import main
from app.export.request import ExportFormat, Request
from app.operations.exports import export
from app.simulation.flight import SimulatedFlight
from app.system import nvidia
from detector.errors import UserError
from tests.support.footage import share_found
from tests.support.tools import ROOT


@pytest.fixture
def still(tmp_path):
    frame = SimulatedFlight().frame_at(0)
    Image.fromarray(frame.pixels).save(tmp_path / "Flüge 药品.PNG")
    return tmp_path / "Flüge 药品.PNG", frame.truth


def test_detect(skytally, still):
    path, truth = still
    rows = skytally("detect", path.parent, "--json").json
    assert {row["image"] for row in rows} == {path.name}
    assert share_found(truth.xyxy, np.array([row["box"] for row in rows], np.float32)) > 0.8
    sure = skytally("detect", path, "--conf", "0.75", "--json").json
    assert 0 < len(sure) < len(rows) and sure == [row for row in rows if row["score"] >= 0.75]
    assert " car" in skytally("detect", path).out


def test_one_bad_picture_costs_only_itself(skytally, still):
    path, _ = still
    path.with_name("A.jpg").write_text("hello")
    result = skytally("detect", path.parent, "--json")
    assert result.status == 1 and "A.jpg is not a picture" in result.err and result.json


def test_wildcards_need_no_shell(skytally, tiny_file, tmp_path):
    (folder := tmp_path / "card [1]").mkdir()
    for name in ("b.jpg", "a.jpg", "._a.jpg", "c.png"):
        Image.new("RGB", (32, 32)).save(folder / name)
    result = skytally("detect", folder / "*.jpg", "--model", tiny_file)
    named = [line.rpartition(": ")[0] for line in result.out.splitlines()]
    assert named == [str(folder / "a.jpg"), str(folder / "b.jpg")]
    assert "no file or folder" in skytally("detect", folder / "?.bmp").err


def test_failures_are_messages(skytally, still, tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(sys, "platform", "linux")
    for arguments, cause in [
        (["detect", tmp_path / "gone.jpg"], "no file or folder"),
        (["detect", still[0], "--model", "nonesuch"], "installed models are: starter"),
        (["detect", still[0], "--model", still[0]], "damaged"),
        (["detect", still[0], "--device", "cuda:99"], "no usable"),
        (["eval", tmp_path], "holds no labels"),
        (["models", "add"], "Say which model"),
        (["--demo"], "no display"),
    ]:
        result = skytally(*arguments)
        assert (result.status, result.out) == (1, "") and cause in result.err


def test_models(skytally, tiny_file):
    skytally("models", "add", tiny_file)
    assert "* starter" in skytally("models", "list").out
    rows = skytally("models", "use", "yard", "--json").json
    assert [(row["name"], row["in_use"]) for row in rows] == [
        ("starter", False),
        ("starter-fast", False),
        ("starter-open", False),
        ("starter-thermal", False),
        ("yard", True),
    ]


def test_doctor_on_a_sound_machine(skytally):
    result = skytally("doctor", "--json")
    assert result.status == 0 and result.json["ok"]
    assert "starter found" in str(result.json)


def test_doctor_explains_an_unused_gpu_and_a_damaged_model(skytally, tiny_file, home, monkeypatch):
    monkeypatch.setattr(nvidia, "find_gpu", lambda: nvidia.NvidiaGpu("RTX 4060", 581, 8.9))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    skytally("models", "use", tiny_file)
    (home / "models" / tiny_file.name).write_bytes(b"junk")
    result = skytally("doctor")
    assert result.status == 1
    assert all(text in result.out for text in ("RTX 4060", "whl/cu130", "is damaged"))


@pytest.mark.parametrize(
    "command", [[], ["train"], ["eval"], ["detect"], ["models"], ["dataset"], ["doctor"]]
)
def test_help_needs_no_library(command):
    result = subprocess.run(
        [sys.executable, "-S", "-m", "app", *command, "--help"], cwd=ROOT, capture_output=True
    )
    assert result.returncode == 0 and b"usage: skytally" in result.stdout


def test_the_version_is_the_changelogs_newest_release(capsys):
    newest = re.search(r"^## (\d\S*)", (ROOT / "CHANGELOG.md").read_text("utf-8"), re.M)[1]
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"Skytally {newest}\n"


def test_explain_draws_one_detection(skytally, still, tmp_path):
    out = tmp_path / "why.png"
    assert "no detection 999" in skytally("detect", still[0], "--explain", 999, "--out", out).err
    assert skytally("detect", still[0], "--explain", 2, "--out", out).status == 0
    plain, heated = np.split(np.asarray(Image.open(out)), 2, axis=1)
    assert not np.array_equal(plain, heated)
    assert "exists" in skytally("detect", still[0], "--explain", 1, "--out", out).err


def test_a_pickle_gets_the_export_command(skytally, tmp_path):
    (tmp_path / "my best.pt").write_bytes(b"never read")
    result = skytally("models", "add", tmp_path / "my best.pt")
    assert result.status == 1 and "yolo export model='my best.pt' format=onnx" in result.err


def test_an_empty_dataset_is_not_converted(skytally, tmp_path):
    (empty := tmp_path / "a" / "b" / "c").mkdir(parents=True)
    (empty / "coco.json").write_text('{"images": [], "categories": [], "annotations": []}')
    result = skytally("dataset", empty, "--to", "voc", "--out", tmp_path / "new")
    assert "no labelled picture" in result.err


def test_dataset_summarises_and_converts_with_class_rules(skytally, dataset, tmp_path):
    before = skytally("dataset", dataset, "--json").json
    assert (before["format"], before["images"], before["videos"]) == ("voc", 6, 3)
    rules = ("--map", "car,truck,bus=vehicle", "--ignore", "person")
    assert (
        skytally("dataset", dataset, *rules, "--to", "coco", "--out", tmp_path / "new").status == 0
    )
    after = skytally("dataset", tmp_path / "new", "--json").json
    people = before["boxes"].pop("person")
    assert after["boxes"] == {"vehicle": sum(before["boxes"].values())}
    assert after["ignored_regions"] == before["ignored_regions"] + people
    assert (after["format"], after["videos"], after["problems"]) == ("coco", 3, [])


def test_only_a_command_names_the_option_that_helps(skytally, flight, tmp_path):
    assert "`skytally counts --line`" in skytally("export", flight, tmp_path / "a.xlsx").err
    with pytest.raises(UserError, match=r"another flight\.$"):
        export(Request(ExportFormat.WORKBOOK, (flight,), tmp_path / "a.xlsx"))
