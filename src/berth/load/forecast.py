"""The forecast of the next 24 hours: a level, a daily profile, and what the last hours add."""

import numpy as np

from berth.load.history import DAY_HOURS, Amounts, History
from berth.model.schema.load import HOUR

_LEVEL_HALF_LIFE = 24  # Hours.
# A rise or fall of the last hours is expected to hold at first, and to fade to a part of itself.
_CHANGE_HALF_LIFE = 4
_LASTING_CHANGE = 0.5
_TRUST_IN_ONE_DAY = 0.75


def forecast(history: History) -> Amounts:
    """Use by subject, resource and hour, from the history's last hour on. 0 where none is known."""
    if not history.seconds.any():
        return np.zeros((*history.latest.shape, DAY_HOURS), np.float32)
    use, weight = _by_day(history.use), _by_day(history.seconds) / np.float32(HOUR)
    profile = _daily_profile(use, weight)
    hourly = (*history.latest.shape, -1)
    rest, weight = (use - profile[:, :, None]).reshape(hourly), weight.reshape(hourly)
    age = np.arange(rest.shape[-1], dtype=np.float32)[::-1]
    level = _mean(rest, weight * 0.5 ** (age / _LEVEL_HALF_LIFE))
    change = lately((rest - level) * (weight > 0))[..., None]
    fading = 0.5 ** (np.arange(DAY_HOURS, dtype=np.float32) / _CHANGE_HALF_LIFE)
    holding = _LASTING_CHANGE + (1 - _LASTING_CHANGE) * fading
    expected: Amounts = np.maximum(level + np.roll(profile, 1, axis=-1) + change * holding, 0)
    return expected


def lately(hourly: Amounts) -> Amounts:
    """The median of the last three hours, so that a spike within one counts for nothing."""
    median: Amounts = np.median(hourly[..., -3:], axis=-1)
    return median


def errors(history: History) -> tuple[Amounts, Amounts]:
    """The mean error of the forecast made a day ago, and of expecting "the same as now" then.

    Both are by subject and resource, and are NaN where the history is too short to tell.
    """
    past = history.up_to(history.last_hour - DAY_HOURS + 1)
    actual, measured = history.use[..., 1 - DAY_HOURS :], history.seconds[..., 1 - DAY_HOURS :]
    known = (past.seconds[..., -1] > 0) & measured.any(axis=-1)
    ours, naive = (
        np.where(known, _mean(np.abs(guess - actual), measured)[..., 0], np.nan)
        for guess in (forecast(past)[..., 1:], past.use[..., -1:])
    )
    return ours, naive


def _daily_profile(use: Amounts, weight: Amounts) -> Amounts:
    """How far each hour of the day lies from the mean, as far as the days agree on that.

    What comes back each day is kept whole. What came once, such as a spike, shrinks to nothing.
    """
    days = weight.sum(axis=2)
    # A day's level is taken against the usual use at its measured hours, which may be only a few.
    usual = np.einsum("srdh,srdh->srh", use, weight) / np.maximum(days, 1e-12)
    usual -= _mean(usual, np.minimum(days, 1))
    weighted = weight * (use - _mean(use - usual[:, :, None], weight))
    total = weighted.sum(axis=2)
    profile = total / np.maximum(days, 1)
    # The mean product of two different days' deviations at one hour is the variance that repeats.
    pairs = (days**2 - _squares(weight)).sum(axis=-1, keepdims=True)
    products = (total**2 - _squares(weighted)).sum(axis=-1, keepdims=True)
    variance = _mean(profile**2, days)
    agreed = np.clip(products / np.maximum(pairs * variance, 1e-12), 0, 1)
    # Days must overlap by half a day, counted both ways, before they can be said to agree.
    trusted: Amounts = profile * np.where(pairs >= DAY_HOURS, agreed, _TRUST_IN_ONE_DAY)
    return trusted


def _by_day(values: Amounts) -> Amounts:
    """Split the hours into runs of 24, of which the last ends with the last hour."""
    padded = np.pad(values, ((0, 0), (0, 0), (-values.shape[-1] % DAY_HOURS, 0)))
    return padded.reshape(*values.shape[:2], -1, DAY_HOURS)


def _squares(by_day: Amounts) -> Amounts:
    total: Amounts = np.einsum("srdh,srdh->srh", by_day, by_day)
    return total


def _mean(values: Amounts, weight: Amounts) -> Amounts:
    total = np.einsum("...h,...h->...", values, weight)[..., None]
    mean: Amounts = total / np.maximum(weight.sum(axis=-1, keepdims=True), 1e-12)
    return mean
