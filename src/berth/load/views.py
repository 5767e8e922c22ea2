"""Load as callers see it."""

import math

import numpy as np

from berth.fleet.index.arrays import Floats
from berth.fleet.views import moment
from berth.load.expected import Basis, ExpectedLoad
from berth.load.forecast import errors
from berth.load.history import History
from berth.load.layout import Layout
from berth.model.records import Provider, Server
from berth.model.schema.load import HOUR, MEASURED, FleetLoad, HostForecast, LoadView, UseView


def fleet_load(layout: Layout, expected: ExpectedLoad) -> FleetLoad:
    measured = expected.has_readings()
    percent = (100 * expected.by_host() / expected.totals.clip(1)[..., None]).round(1)
    now, peak = percent[..., 0], percent.max(axis=-1)
    hottest_first = np.argsort(-peak[:, measured].max(axis=1, initial=0), kind="stable")
    hosts = [
        HostForecast(layout.hosts[n].name, _named(now[n]), _named(peak[n])) for n in hottest_first
    ]
    running = np.array([server.power == "running" for server in layout.servers], np.bool_)
    best = expected.basis[running & layout.booked.any(axis=1)].min(axis=1)
    fresh, stale = (int((best == basis).sum()) for basis in (Basis.READINGS, Basis.STALE))
    return FleetLoad(len(best), fresh, stale, np.array(MEASURED)[measured].tolist(), hosts)


def load_view(
    subject: Server | Provider, history: History, size: Floats, forecast: Floats, bases: list[str]
) -> LoadView:
    """`history` has this one subject. The other arguments are by resource."""
    measured = history.seconds[0] > 0
    first = int(measured.any(axis=0).argmax()) if measured.any() else measured.shape[1]
    past = np.where(measured, history.use[0], np.nan)[:, first:]
    latest = np.where(history.heard[0], history.latest[0], np.nan)
    ours, naive = errors(history)
    use = {
        str(name): UseView(
            total=float(size[n]),
            latest=_figure(latest[n]),
            history=[_figure(value) for value in past[n]],
            forecast=[_figure(value) or 0.0 for value in forecast[n]],
            basis=bases[n],
            forecast_error=_figure(ours[0, n]),
            same_as_now_error=_figure(naive[0, n]),
        )
        for n, name in enumerate(MEASURED)
    }
    heard = int(history.heard.max())
    hour = moment(history.last_hour * HOUR)
    return LoadView(subject.id, subject.name, hour, moment(heard) if heard else None, use)


def _figure(value: float) -> float | None:
    """To the three digits that are stored."""
    return None if math.isnan(value) else float(f"{value:.3g}")


def _named(by_resource: Floats) -> dict[str, float]:
    return dict(zip(MEASURED, by_resource.tolist(), strict=True))
