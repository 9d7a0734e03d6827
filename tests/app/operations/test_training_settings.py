import argparse
import ast
from dataclasses import fields

from app.cli.training.train_options import add_train_options, training_settings
from app.operations.training.settings import TrainingSettings, with_preset
from detector.training.plan import Plan
from tests.support.tools import ROOT


def parsed(*options):
    add_train_options(parser := argparse.ArgumentParser())
    return training_settings(parser.parse_args(["data", "--out", "m.safetensors", *options]))


def test_the_command_has_the_same_defaults_and_every_field_of_a_plan():
    assert parsed() == TrainingSettings()
    assert {each.name for each in fields(Plan)} <= {each.name for each in fields(TrainingSettings)}


def test_settings_combine_as_options_do():
    first = ("--asff", "--seed", "3", "--steps", "9", "--credit", "a", "--classes", "x,y")
    second = ("--no-asff", "--seed", "0", "--credit", "b", "--classes", "z", "--scale", "0.5")
    combined = parsed(*first) | parsed(*second)
    assert combined == parsed(*first, *second)
    assert (combined.seed, combined.asff, combined.credit) == (0, False, ("a", "b"))


def test_a_preset_fills_in_only_what_was_left_open():
    filled = with_preset(parsed("--preset", "yolod", "--steps", "5", "--holdout", "kit:0.2"))
    assert (filled.arch, filled.epochs, filled.holdout) == ("yolod", None, ("kit:0.2",))


def test_recipes_import_neither_the_command_line_nor_the_window():
    """They are scripts rather than a package, so import-linter does not see them."""
    imported = set()
    for path in (ROOT / "resources" / "recipes").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported |= {f"{node.module}.{alias.name}" for alias in node.names}
    assert "app.operations.training.run.train_model" in imported
    assert not [name for name in imported if name.startswith(("app.cli", "app.ui"))]
