import base64
import threading

import pytest

from app import cli
from app.home import error_log, failures, redaction
from app.home.error_log import log_path
from app.home.failures import catching_unexpected, describe_failure
from app.live.feeds.sources import receiver_source, source_from

ADDRESS = "rtsp://pilot:Hunter%40Two2@127.0.0.1:8554/feed/Path5ecret?token=T0kenValue"
SECRETS = ("hunter", "two2", "path5ecret", "t0kenvalue", "k3yk3yk3", "after5ign")


@pytest.fixture(autouse=True)
def _no_earlier_secrets(monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", set())


def fail_in_a_thread(error):
    def fail():
        raise error

    thread = threading.Thread(target=fail)
    thread.start()
    thread.join()


def test_an_error_in_any_thread_is_told_and_logged_with_its_traceback():
    told, usual = [], threading.excepthook
    with catching_unexpected(told.append):
        fail_in_a_thread(KeyError("straße"))
    assert told == [("KeyError: 'straße'", f"The details are in {log_path()}")]
    assert "Traceback" in (text := log_path().read_text("utf-8")) and "raise error" in text
    assert threading.excepthook is usual


def test_a_fault_that_repeats_is_told_once_in_a_while(monkeypatch):
    told = []
    with catching_unexpected(told.append):
        for number in range(20):
            fail_in_a_thread(KeyError(number))
        fail_in_a_thread(ValueError())
        assert len(told) == log_path().read_text().count("Traceback") == 2
        monkeypatch.setattr(failures, "REPEAT_AFTER_S", 0)
        fail_in_a_thread(KeyError())
    assert len(told) == 3


@pytest.mark.parametrize(
    "text",
    [
        f"Error opening {ADDRESS!r}",
        "login failed for pilot:Hunter@Two2",
        "404 for /feed/Path5ecret, with {'token': b'T0kenValue'}",
        "no pw=After5ign here",
        "publish K3YK3YK3 refused",
        f"Authorization: Basic {base64.b64encode(b'pilot:Hunter@Two2').decode()}",
        "rtmp://127.0.0.1/live/never-opened",
    ],
)
def test_no_secret_is_shown_or_logged_even_from_a_librarys_text(text, capsys):
    source_from(ADDRESS)
    source_from("rtsp://127.0.0.1/feed?user=a@b&pw=After5ign")
    receiver_source("127.0.0.1", 1935, "k3yk3yk3")
    error = RuntimeError(text)
    error.__cause__ = ValueError(text)
    error.add_note(text)
    told = []
    with catching_unexpected(told.append):
        shown = describe_failure(error) + describe_failure(OSError(text))
    everything = f"{shown} {told} {log_path().read_text()} {capsys.readouterr()}"
    assert told[0].cause.startswith("RuntimeError: ") and redaction.HIDDEN in told[0].cause
    assert not [s for s in (*SECRETS, "never-opened", "cglsb3q6") if s in everything.lower()]


def test_the_log_rotates(monkeypatch):
    monkeypatch.setattr(error_log, "MOST_BYTES", 500)
    for number in range(30):
        error_log.write_entry(f"entry {number} {'.' * 100}")
    sizes = [file.stat().st_size for file in log_path().parent.iterdir()]
    assert len(sizes) == error_log.OLDER_FILES + 1 and max(sizes) <= 500
    assert "entry 29" in log_path().read_text()


def test_an_error_is_still_told_when_the_log_cannot_be_written(home):
    home.write_text("a file in the folder's place")
    told = []
    with catching_unexpected(told.append):
        fail_in_a_thread(KeyError())
    assert "could not be written" in told[0].advice


@pytest.mark.parametrize("work", [lambda _: 1 / 0, lambda _: fail_in_a_thread(ZeroDivisionError())])
def test_a_command_says_it_in_one_line_and_fails(work, monkeypatch, capsys):
    monkeypatch.setattr(cli.doctor, "run", work)
    assert cli.main(["doctor"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("skytally: Something went wrong (ZeroDivisionError")
    assert str(log_path()) in line and "Traceback" in log_path().read_text()


def test_a_command_runs_with_no_console(monkeypatch):
    monkeypatch.setattr("sys.stdout", None)
    monkeypatch.setattr("sys.stderr", None)
    monkeypatch.setattr(cli.doctor, "run", lambda _: cli.sys.stderr.write(""))
    assert cli.main(["doctor"]) == 0
    cli.sys.stderr.close()
