from app.cli.system import bench


def test_every_stage_is_timed_at_every_size(skytally, qapp, clip, monkeypatch):
    monkeypatch.setattr(
        "app.operations.benchmark.SIZES", {"720p": (320, 180), "1080p": (480, 270)}, raising=True
    )
    options = ("--frames", 4, "--minutes", 0, "--video", clip, "--model", "starter-fast")
    stages = skytally("bench", *options, "--json").json["stages"]
    assert list(stages["sizes"]) == ["720p", "1080p"]
    for figures in stages["sizes"].values():
        times = {key.removesuffix("_ms"): value for key, value in figures.items() if "_ms" in key}
        assert list(times) == ["decode", "preprocess", "network", "merge", "track", "paint"]
        assert times["network"] > 0 < figures["fps"] and figures["peak_memory_mb"] > 100
    assert "Network, ms" in bench._stage_table(**stages)


def test_a_bench_of_nothing_or_of_no_video_is_refused(skytally, tmp_path):
    assert "nothing to measure" in skytally("bench", "--frames", 0, "--minutes", 0).err
    assert "does not exist" in skytally("bench", "--video", tmp_path / "none.mp4").err
