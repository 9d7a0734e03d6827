from app.video.backlog import Backlog


def play(decode_s, pause_at=None):
    """Ten minutes at 30 fps; returns how old each decoded frame was."""
    backlog, now_s, ages_s, paused_s = Backlog(), 0.0, [], 0
    for number in range(18_000):
        paused_s += 5 * (number == pause_at)  # the sender stops, and so does its clock
        arrives_s = number / 30 + paused_s
        asked_s, now_s = now_s, max(now_s, arrives_s)
        if backlog.wants(number / 30, asked_s, now_s, keyframe=number % 30 == 0):
            ages_s.append(now_s - arrives_s)
            now_s += decode_s
    return ages_s


def test_a_slow_decoder_never_falls_far_behind():
    ages_s = play(decode_s=0.1)
    assert len(ages_s) > 3000 and max(ages_s) <= 1.01


def test_a_fast_decoder_loses_nothing_even_when_the_sender_pauses():
    assert len(play(decode_s=0.01, pause_at=100)) == 18_000
