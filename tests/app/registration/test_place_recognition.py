from types import SimpleNamespace

import numpy as np

from app.registration import place_recognition


def test_the_index_ranks_keyframes_by_shared_words_and_forgets_the_oldest(monkeypatch):
    """An array of visual words stands in for each picture."""
    stand_ins = {
        "Thumbnail": SimpleNamespace(from_jpeg=lambda words, size: np.frombuffer(words, "i4")),
        "_visual_words": lambda words: words,
        "register": lambda known, words: np.eye(3),
        "MAX_KEYFRAMES": 200,
    }
    for name, value in stand_ins.items():
        monkeypatch.setattr(place_recognition, name, value)
    rng, recognizer = np.random.default_rng(0), place_recognition.PlaceRecognizer()
    highest = (12 << 20) - 1
    words = [np.unique(highest - rng.integers(500, size=80, dtype=np.int32)) for _ in range(500)]
    for keyframe, own in enumerate(words):
        recognizer.add(keyframe, (1, 1), own.tobytes())
    for query in (5, 299, 300, 383, 384, 499):
        remembered = [each for each in range(300, 500) if each != 499]
        shared = {each: len(np.intersect1d(words[each], words[query])) for each in remembered}
        expected = sorted(remembered, key=lambda each: -shared[each])[:4]
        assert list(recognizer.recognise(words[query], leaving_out=[499])) == expected
