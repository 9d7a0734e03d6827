from collections import Counter

import openpyxl

from tests.support.flights import make_flight


def test_compare_gives_counts_by_class_and_a_workbook(skytally, yard_flights, tmp_path):
    out = tmp_path / "changes.xlsx"
    result = skytally("compare", *yard_flights, "--json", "--out", out)

    for heading in ("stayed", "left", "arrived", "unseen"):
        assert result.json[heading] == {"object": 2}
    assert len(result.json["spots"]) == 8 and openpyxl.load_workbook(out).sheetnames
    doubtful = Counter(each["outcome"] for each in result.json["spots"] if each["doubtful"])
    for heading in ("stayed", "unseen"):
        assert result.json["doubtful"][heading] == doubtful[heading]
    assert ["object", "2", "2", "2", "2", "1"] in map(
        str.split, skytally("compare", *yard_flights).out.split("\n")
    )
    assert "--overwrite" in skytally("compare", *yard_flights, "--out", out).err


def test_compare_names_a_flight_that_is_not_examined(
    skytally, yard_flights, small_yard_originals, tmp_path
):
    stills = sorted((small_yard_originals[0].parent / "stills").iterdir())
    result = skytally("compare", yard_flights[0], make_flight(tmp_path / "new", stills))
    assert result.status == 1 and "has not been examined" in result.err
    assert "is not a flight" in skytally("compare", yard_flights[0], tmp_path).err
