import pytest

from app.retraining.efforts import CROPS, Pace


@pytest.mark.parametrize("crops", CROPS.values())
def test_a_slower_computer_takes_longer_and_a_time_limit_gives_back_the_work(crops):
    fast, slow = Pace(5e-8, 0.02), Pace(1.5e-7, 0.06)
    assert 2 * fast.seconds_for(crops) < slow.seconds_for(crops) < 3 * fast.seconds_for(crops)
    assert slow.crops_within(slow.seconds_for(crops)) == pytest.approx(crops, rel=0.2)
