import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from app.simulation.dataset import write_dataset
from detector.inference.openvino_runtime import gains_from_int8
from detector.models.card import read_card
from detector.models.checkpoint import load_model, save_model
from detector.training import quantization
from detector.training.resume import RunState, resume_file
from tests.support.rtsp import free_port
from tests.support.tools import ROOT

TINY = ("--scratch", "--width", "0.125", "--crop", "64", "--batch", "2", "--evaluations", "1")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "Flüge 药品 1" / "new.safetensors"


def test_train_then_eval_agree_on_the_held_out_flight(skytally, dataset, out):
    options = ("--holdout", "0.34", "--map", "truck,bus=heavy", "--device", "cpu", "--json")
    trained = skytally(
        "train", dataset, "--from", "starter", "--epochs", "1", "--evaluations", "1",
        "--licence", "Mine", "--out", out, *options,
    ).json  # fmt: skip
    card = read_card(out)
    assert card.classes == ("person", "car", "truck", "bus", "bike", "heavy")
    assert card.parent == "starter" and "non-commercial" in card.licence and "Mine" in card.licence
    scored = skytally("eval", dataset, "--model", out, *options).json
    assert scored["images"] == trained["images"] == 2 and trained["model"] == str(out)
    assert trained["classes"]["car"]["ap50"] > 0.1
    # Exactly: the mean IoU shows fp32 weights or another runtime, even where no box tips over.
    assert scored["classes"]["car"] == trained["classes"]["car"]


@pytest.mark.skipif(not gains_from_int8(), reason="this processor runs in fp32")
def test_a_model_allowed_eight_bits_is_scored_in_them(skytally, dataset, out, monkeypatch):
    monkeypatch.setattr(quantization, "_LEAST_BOXES", 1)
    monkeypatch.setattr(quantization, "MOST_AP50_LOSS", 1)
    options = ("--holdout", "0.34", "--test", "0.34", "--device", "cpu", "--json")
    trained = skytally(
        "train", dataset, "--from", "starter-fast", "--steps", "1", "--batch", "2",
        "--evaluations", "1", "--out", out, *options,
    ).json  # fmt: skip
    assert load_model(out).network.int8_ranges
    for split, reported in (("val", trained), ("test", trained["test"])):
        scored = skytally("eval", dataset, "--model", out, "--split", split, *options).json
        assert scored["classes"] == reported["classes"] and scored["mean_iou"] > 0
    card = read_card(out)
    assert card.threshold == trained["threshold"]
    assert list(card.scores.values()) == [trained["ap"], trained["ap50"]]


def test_a_taught_model_inherits_its_teachers_terms(skytally, dataset, out):
    options = ("--arch", "slim", "--width", "0.5", "--crop", "64", "--steps", "1", "--holdout", "0")
    common = ("train", dataset, *options, "--teacher", "starter", "--out", out)
    assert "A teacher needs" in skytally(*common).err
    assert skytally(*common, "--classes", "person,car,truck,bus,bike").status == 0
    card = read_card(out)
    assert not card.parent and "non-commercial" in card.licence and "VisDrone" in str(card)


def test_yolod_trains_and_scores(skytally, dataset, out):
    options = ("--arch", "yolod", "--scratch", "--crop", "64", "--optimizer", "sgd", "--steps", "1")
    result = skytally("train", dataset, *options, "--width", "0.125", "--out", out, "--json")
    assert result.status == 0 and result.json["steps"] == 1
    assert read_card(out).architecture.backbone == "cspdarknet53"


def test_a_killed_run_resumes(skytally, dataset, out):
    arguments = ["train", str(dataset), *TINY, "--epochs", "0.5", "--out", str(out), "--json"]
    saving_often = "from detector.training import loop; loop.SAVE_EVERY_S = 0; import app.__main__"
    with subprocess.Popen(
        [sys.executable, "-c", saving_often, *arguments],
        cwd=ROOT,
        stderr=subprocess.PIPE,
        text=True,
    ) as child:
        next(line for line in child.stderr if '"step"' in line)
        first = resume_file(out).stat().st_mtime_ns
        while resume_file(out).stat().st_mtime_ns == first:
            assert child.poll() is None
        child.kill()
    assert "unfinished" in skytally(*arguments).err
    result = skytally(*arguments, "--resume")
    assert result.status == 0 and "Resuming" in result.err and '"step": 1,' not in result.err
    assert "finished model" in skytally(*arguments).err


def test_options_can_be_limited_to_one_dataset(skytally, dataset, tmp_path, out):
    other = shutil.copytree(dataset, tmp_path / "other")
    common = ("train", dataset, other, *TINY, "--epochs", "0.01", "--out", out, "--overwrite")
    skytally(*common, "--drop", "truck,bus", "--map", "other:car=sedan", "--holdout", "0")
    assert set(read_card(out).classes) == {"person", "car", "sedan"}
    assert "2 pictures held out" in skytally(*common, "--holdout=0", "--holdout=other:0.34").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--map", "lorry=truck"), "no class called 'lorry'"),
        (("--map", "truck"), "OLD=NEW"),
        (("--classes", "car"), "Use --map, --ignore or --drop"),
        (("--share", "nonesuch:0.5"), "not a number"),
        (("--crop", "100"), "multiple of 32"),
        (("--from", "starter"), "either --from or --scratch"),
        (("--anchors", "6"), "has no anchors"),
        (("--far-phase", "0.2", "--far-px", "1"), "No training picture is far"),
        (("--scale", "big"), "or the word fit"),
        (("--drop", "person,car,truck,bus"), "nothing to learn"),
    ],
)
def test_slips_are_refused_before_training(skytally, dataset, out, options, cause):
    result = skytally("train", dataset, *TINY, "--out", out, *options)
    assert result.status == 1 and cause in result.err and not out.parent.exists()


def test_a_scoring_set_is_never_trained_on(skytally, dataset, out):
    assert "Keep the two apart" in skytally("train", dataset, "--val", dataset, "--out", out).err


def test_eval_merges_the_models_classes_with_the_datasets(skytally, tmp_path):
    write_dataset(tmp_path, [200], frames_each=2)
    scores = skytally("eval", tmp_path, "--map", "car,truck,bus=vehicle", "--json").json
    assert list(scores["classes"]) == ["person", "vehicle"]
    assert scores["ap50"] > 0.8 and scores["ap"] < scores["ap50"]


def test_eval_refuses_a_model_with_no_class_in_common(skytally, dataset, tiny_file):
    assert "knows none" in skytally("eval", dataset, "--model", tiny_file).err


NARROW = ("--width", "0.125", "--crop", "64", "--steps", "2", "--evaluations", "1")


def test_the_yolod_preset_splits_eight_one_one_by_video(skytally, tmp_path, out):
    write_dataset(tmp_path / "ten", range(10), frames_each=1, size=(256, 144))
    result = skytally(
        "train", tmp_path / "ten", "--preset", "yolod", *NARROW, "--out", out, "--json"
    )
    card = read_card(out)
    assert (result.json["images"], result.json["test"]["images"]) == (1, 1)
    assert card.training_data == ("ten (8 pictures)",)
    assert (card.architecture.name, card.input_scale) == ("yolod", 64 / 256)


def test_uav_yolos_method_after_a_start_on_other_pictures(skytally, dataset, tmp_path, out):
    first = tmp_path / "general.safetensors"
    skytally("train", dataset, "--arch", "yolov3", *NARROW, "--out", first)
    options = ("--preset", "uav-yolo", "--from", first, "--anchors", "6", *NARROW)
    result = skytally("train", dataset, *options, "--out", out, "--json")
    architecture = read_card(out).architecture
    assert "backbone 52/58" in result.err and "far" in result.json["subsets"]
    assert architecture.name == "uav-yolo" and list(map(len, architecture.anchors)) == [2, 2, 2]
    assert (
        "Nothing in general"
        in skytally(
            "train", dataset, "--from", first, "--arch", "yolod", "--out", out, "--overwrite"
        ).err
    )


def test_a_datasets_own_val_and_test_parts_are_not_learnt_from(skytally, tmp_path, out):
    for seed, (split, count) in enumerate((("train", 3), ("valid", 2), ("test", 1))):
        write_dataset(tmp_path / "set" / split, [seed], count, size=(256, 144))
    result = skytally("train", tmp_path / "set", *TINY, "--steps", "1", "--out", out, "--json")
    assert read_card(out).training_data == ("set (3 pictures)",)
    assert (result.json["images"], result.json["test"]["images"]) == (2, 1)
    assert skytally("eval", tmp_path / "set", "--json").json["images"] == 2


def test_a_lost_label_stops_training(skytally, dataset, tmp_path, out):
    copy = shutil.copytree(dataset, tmp_path / "copy")
    (copy / "simulated100_0001.xml").write_text("<annotation>")
    assert "0001.xml: not readable XML" in skytally("train", copy, "--out", out).err


def test_eval_compares_by_size_and_tag_and_draws_plots(skytally, tmp_path, out):
    write_dataset(data := tmp_path / "set", [200], frames_each=2, size=(768, 432))
    (data / "tags.csv").write_text("image,tag\n*_0001.jpg,cluttered\n")
    skytally("train", data, *TINY, "--steps", "1", "--holdout", "0", "--out", out)
    options = ("--model", "starter", "--against", out, "--map", r"car=$\nothing$")
    scores = skytally("eval", data, *options, "--plots", tmp_path / "plots", "--json").json
    assert scores["sizes"]["small"]["ap50"] > 0.5 > scores["against"]["sizes"]["small"]["ap50"]
    assert 0 < scores["subsets"]["cluttered"]["boxes"] < scores["boxes"]
    assert min(scores["voc_map"], scores["mean_iou"], scores["f1"]) > 0.5
    assert all(
        Image.open(tmp_path / "plots" / f"{n}.png").width > 400
        for n in ("confusion", "precision-recall")
    )


def test_an_ablation_writes_its_table_and_resumes(skytally, dataset, tmp_path):
    command = ("train", dataset, "--ablation", "uav-yolo-table1", *NARROW, "--out", tmp_path / "a")
    first = skytally(*command, "--seeds", "0")
    assert first.out == (tmp_path / "a" / "table.md").read_text()
    assert "| mining |" in first.out and "61.72" in first.out
    assert len(read_card(tmp_path / "a" / "anchor3.seed0.safetensors").architecture.anchors[0]) == 1
    again = skytally(*command, "--seeds", "0")
    assert (again.out, again.err) == (first.out, "")
    assert "other options" in skytally(*command, "--batch", "3").err


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_share_what_they_learn_and_resume_from_the_leaders_disk(dataset, tmp_path):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", str(free_port())]
    train = ["train", dataset, *TINY, "--steps", "4", "--device", "cpu", "--resume", "--json"]
    for stop_at in ("2", "-1"):
        result = subprocess.run(
            [
                *torchrun,
                "-m",
                "tests.support.team_member",
                tmp_path,
                *train,
                "--out",
                "m.safetensors",
            ],
            cwd=ROOT,
            env=os.environ
            | {"GLOO_SOCKET_IFNAME": "lo", "STOP_AT": stop_at, "PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["steps"] == 4
    (steps, crops, weights), (other_steps, other_crops, other_weights) = (
        np.loadtxt(tmp_path / rank / "steps.txt").T.tolist() for rank in "01"
    )
    assert steps == other_steps == [0, 1, 2, 3] and not set(crops) & set(other_crops)
    assert weights == other_weights and len(set(weights)) == 4
    assert [path.parent.name for path in tmp_path.glob("*/m.safetensors*")] == ["0"]


def test_the_papers_networks_download_only_when_asked(skytally, dataset, out, monkeypatch):
    """Only the full width has weights to download, and a step of that would take seconds."""
    asked = []
    monkeypatch.setattr(
        "app.operations.training.run.train",
        lambda model, data, plan, out, *_: save_model(model, out) or RunState(""),
    )
    monkeypatch.setattr(
        "app.operations.training.starting_model.load_imagenet_weights",
        lambda _, name: asked.append(name) or set(),
    )
    common = (
        "train",
        dataset,
        "--preset",
        "uav-yolo",
        "--crop",
        "64",
        "--steps",
        "1",
        "--batch",
        "2",
    )
    common += ("--holdout", "0", "--far-px", "1", "--out", out, "--overwrite")
    assert "no far phase" in skytally(*common).err and not asked
    assert "only the full width" in skytally(*common, "--from", "imagenet", "--width", "0.5").err
    narrow = ("--arch", "yolod-s", "--width", "0.125", "--anchors", "0")
    assert "from random weights" in skytally(*common, *narrow).err
    assert skytally(*common, "--from", "imagenet").status == 0
    assert asked == [read_card(out).parent] == ["timm/darknet53.c2ns_in1k"]
