import threading

from app.ui.controllers import library


def test_a_slow_listing_holds_up_no_other_read_and_is_not_queued_twice(window, until, monkeypatch):
    jobs, finish, listings, counts = window.controller.jobs, threading.Event(), [], []
    until(lambda: not jobs.pending)

    def slow_listing(progress):
        listings.append(progress)
        finish.wait(10)
        return []

    monkeypatch.setattr(library, "summarise_library", slow_listing)
    for _ in range(5):
        window.controller.library.refresh()
    jobs.read(lambda progress: 7, counts.append)
    until(lambda: counts and listings)
    assert len(jobs.listing.pending) == 2
    finish.set()
    until(lambda: not jobs.pending)
    assert counts == [7] and len(listings) == 2
