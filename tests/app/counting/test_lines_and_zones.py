from app.counting.lines_and_zones import LineOrZone


def test_a_name_is_written_on_the_part_in_view_and_away_from_a_lines_ends():
    def name_point(*points):
        return LineOrZone("", 0, points).name_point((0, 0, 100, 100))

    assert name_point((20, 50), (60, 50)) == (30, 50)
    assert name_point((-500, 50), (500, 50)) == (25, 50)
    assert name_point((10, 10), (60, 10), (60, 60)) == (10, 10)
    assert name_point((200, 10), (260, 10), (260, 60)) is None
    assert name_point((5, 5), (5, 5)) in (None, (5, 5))
