import numpy as np

from app.registration.homography import project
from app.registration.registrar import Registrar
from tests.support.oblique import Scene


def test_rows_of_identical_cars_link_only_the_stills_that_overlap():
    rng = np.random.default_rng(0)
    bays_m = np.mgrid[-60:61:24, -50:51:2.8].reshape(2, -1).T
    route = [(still, -36, -45 + 18 * still, 40, 0, -90) for still in range(5)]
    scene = Scene(route, size=(960, 540), cars_m=bays_m[rng.random(len(bays_m)) < 0.4])
    registrar, middle = Registrar(), np.array([480.0, 270.0])
    for still in range(5):
        links = registrar.register(still, scene.picture(still), still=True).new_keyframe.links
        assert list(links) == [still - 1][:still]
        for link in links.values():
            truth = scene.pixels_of(still - 1, [route[still][1:3]])[0]
            assert np.linalg.norm(project(link, middle) - truth) < 3
