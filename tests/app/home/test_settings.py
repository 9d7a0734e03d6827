from concurrent.futures import ThreadPoolExecutor

from app.flight.library import remember_flight
from app.home.settings import change_settings, read_settings


def test_changes_made_at_once_are_all_kept(tmp_path):
    """As by two windows, or by one whose detector switches model as a flight is opened."""
    folders = [tmp_path / str(number) for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        for folder in folders:
            pool.submit(remember_flight, folder)
            pool.submit(change_settings, model="yard")
    assert sorted(read_settings().flights) == sorted(map(str, folders))
    assert read_settings().model == "yard"
