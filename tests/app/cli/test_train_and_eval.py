import shutil
import subprocess
import sys

import pytest

from app.simulation.dataset import write_dataset
from detector.models.card import read_card
from detector.training.resume import resume_file
from tests.support.tools import ROOT

TINY = ("--scratch", "--crop", "64", "--batch", "2", "--neck-channels", "16", "--evaluations", "1")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "Flüge 药品 1" / "new.safetensors"


def test_train_then_eval_agree_on_the_held_out_flight(skytally, dataset, out):
    options = ("--holdout", "0.34", "--map", "truck,bus=heavy", "--json")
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
    assert scored["classes"]["car"] == pytest.approx(trained["classes"]["car"], abs=0.02)


def test_yolod_trains_and_scores(skytally, dataset, out):
    options = ("--arch", "yolod", "--crop", "64", "--batch", "2", "--epochs", "0.01")
    result = skytally("train", dataset, *options, "--out", out, "--json")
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
        (("--from", "starter"), "keeps that model's network"),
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
