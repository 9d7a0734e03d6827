import csv

from tests.support.visits import VISITS

ROWS_M = [(-122, -101), (-98, -101), (-98, -85), (-122, -85)]


def test_a_site_from_the_command_line_alone(skytally, visits, tmp_path):
    corners = ",".join(f"{each:.0f}" for each in VISITS["first"].pixels_of(0, ROWS_M).ravel())
    assert skytally("counts", visits["first"], "--zone", f"Rows={corners}").status == 0
    assert "no site called Depot" in skytally("site", "Depot").err
    assert skytally("site", "Depot", "--add", visits["first"]).status == 0
    found = skytally("site", "--find", visits["west"], "--json").json
    assert found == {"site": "Depot", "by": "position"}

    out = tmp_path / "stock.csv"
    result = skytally("site", "depot", "--add", visits["west"], "--export", out, "--json").json
    truth = [VISITS[name].cars_in(ROWS_M) for name in ("first", "west")]
    assert [each["counts"] for each in result["stock"]] == [{"car": each} for each in truth]
    rows = csv.DictReader(out.read_text("utf-8-sig").splitlines())
    assert [(row["day"], int(row["car"])) for row in rows] == [
        ("2026-06-01", truth[0]),
        ("2026-06-08", truth[1]),
    ]
    assert "exists" in skytally("site", "Depot", "--export", out).err

    text = skytally("site", "Depot", "--rename", "Yard", "--remove", visits["first"]).out
    assert text.startswith("Yard\n") and f"2026-06-08  {truth[1]} car" in text
    assert "2026-06-01" not in text
    assert skytally("site", "Yard", "--delete").status == 0
    assert skytally("site", "--json").json == {"sites": []}
