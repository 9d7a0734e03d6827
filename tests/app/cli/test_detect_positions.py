from dataclasses import replace

import numpy as np

from tests.support.oblique import Scene


def misses_and_radii_m(scene, rows):
    """From each row's position to the ground that the middle of its box really shows."""
    found = []
    for row in rows:
        to_ground = np.linalg.inv(scene.camera(int(row["image"][0]))[:, [0, 1, 3]])
        east, north, depth = to_ground @ (*np.reshape(row["box"], (2, 2)).mean(axis=0), 1)
        miss_m = scene.metres(row["lat"], row["lon"]) - (east / depth, north / depth)
        found.append((np.linalg.norm(miss_m), row["error_m"]))
    return np.transpose(found)


def test_detect_corrects_wrong_yaw_tags_or_allows_for_them(skytally, tiny_file, tmp_path):
    scene, folder = Scene([(0, 0, -15, 40, 0, -90), (2, 0, 15, 40, 0, -90)]), tmp_path / "stills"
    folder.mkdir()
    for time_s in range(3):
        replace(scene, bias=(0, 0, 0, 150, 0)).write_still(folder / f"{time_s}.jpg", time_s)
    arguments = ["--model", tiny_file, "--conf", "0.01", "--json"]

    together = skytally("detect", folder, *arguments)
    misses_m, radii_m = misses_and_radii_m(scene, together.json)
    assert misses_m.max() < 1 and radii_m.max() < 9 and "3 of 3 stills does not fit" in together.err

    alone = skytally("detect", folder / "1.jpg", *arguments)
    misses_m, radii_m = misses_and_radii_m(scene, alone.json)
    assert misses_m.max() > 20 and (misses_m < radii_m).all()
    assert "could not be checked" in alone.err
