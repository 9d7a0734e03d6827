from app.cli import main
from detector.labels.formats import read_dataset
from tests.detector.labels.test_formats import NAMES, VOC, lay_out


def test_only_the_command_line_names_the_options_that_mend_a_dataset(tmp_path, capsys):
    two_pictures = lay_out(tmp_path / "a", {"xml/a.xml": VOC}, ["b/a.png", "c/a.jpg"])
    labels = NAMES | {"xml/a.xml": VOC, "labels/a.txt": "0 .5 .5 .1 .1"}
    two_forms = lay_out(tmp_path / "b", labels, ["images/a.jpg"])
    for folder, option in ((two_pictures, "--images"), (two_forms, "--format")):
        main(["dataset", str(folder)])
        assert option in capsys.readouterr().out
        assert not any(option in each.text for each in read_dataset(folder).problems)
