import numpy as np
import pytest

from berth.load.forecast import errors, forecast
from berth.load.history import History

DAY = np.array([1.0] * 12 + [5.0] * 12)


def history(hours):
    """Of one subject and resource. NaN is an hour that was not measured."""
    use = np.array(hours, np.float32)[None, None]
    seconds = np.float32(3600) * np.isfinite(use)
    return History(np.zeros(1), 0, np.nan_to_num(use), seconds, use[..., -1], np.ones((1, 1)))


def expected(hours):
    return forecast(history(hours))[0, 0]


def test_a_daily_pattern_is_expected_again_at_the_same_hours():
    hours = np.tile(DAY, 4)[:77]
    assert expected(hours) == pytest.approx(np.tile(DAY, 5)[76:100], abs=1e-4)


def test_gaps_do_not_count_as_idle_hours():
    hours = np.tile(DAY, 4)
    hours[[3, 4, 15, 16, 50, 62, 83, 95]] = np.nan
    assert expected(hours) == pytest.approx(np.roll(DAY, 1), abs=0.1)
    assert expected([np.nan] * 40 + [2]) == pytest.approx([2] * 24)


@pytest.mark.parametrize("ago", [0, 1, 5, 30])
def test_a_busy_hour_that_came_once_is_not_expected_again(ago):
    hours = np.ones(72)
    hours[-1 - ago] = 8
    assert expected(hours).max() < 1.25


def test_a_rise_that_has_lasted_three_hours_is_expected_to_go_on():
    coming = expected([1] * 69 + [6] * 3)
    assert coming[0] > 5.5
    assert coming.min() > 3.5


def test_errors_are_those_of_a_forecast_made_a_day_ago():
    ours, naive = errors(history(np.tile(DAY, 4)))
    assert ours[0, 0] == pytest.approx(0, abs=1e-4)
    assert naive[0, 0] == pytest.approx(4 * 12 / 23)
    ours, naive = errors(history([1] * 73 + [3] * 23))
    assert (ours[0, 0], naive[0, 0]) == pytest.approx((2, 2))
    assert np.isnan(errors(history([np.nan] * 60 + [1] * 10))).all()
