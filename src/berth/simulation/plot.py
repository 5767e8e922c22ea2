"""Drawing replays side by side. Matplotlib is an extra, and slow to import."""

import importlib.util
import io
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from berth.model.errors import Invalid
from berth.simulation.course import Course
from berth.simulation.results import Result

_FORMATS = ("png", "svg", "pdf")
# Told apart without colour too, and still visible where they coincide.
_LINES = (("#0072b2", "solid"), ("#d55e00", "dashed"), ("#555555", "dotted"))


class Curve(NamedTuple):
    strategy: str
    results: list[Result]
    course: Course


def image_format(path: Path) -> str:
    name = path.suffix.lower().removeprefix(".")
    if name not in _FORMATS:
        raise Invalid(f"{path}: End the name of a plot in .png, .svg or .pdf.")
    return name


def check_installed() -> None:
    """Fail before long work, not after it."""
    if importlib.util.find_spec("matplotlib") is None:
        raise Invalid("A plot needs Matplotlib. Run: pip install 'berth-scheduler[plot]'")


def draw(curves: Sequence[Curve], title: str, image_format: str) -> bytes:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    figure = Figure(figsize=(12, 4), dpi=120, layout="constrained")
    refusals, fullness, hosts = panels = figure.subplots(1, 3, sharex=True)
    peaks = {name: max(shares) for name, shares in curves[0].course.fullness.items()}
    scarcest = max(sorted(peaks), key=peaks.__getitem__, default="")
    for (strategy, results, course), (colour, dashes) in zip(curves, _LINES, strict=False):
        style = {"color": colour, "linestyle": dashes, "linewidth": 1.8}
        refused = [0, *accumulate(int(line.host is None) for line in results)]
        refusals.plot(refused, label=f"{strategy}: {refused[-1]:,} refused", **style)
        fullness.plot(course.asked, course.fullness.get(scarcest, [0] * len(course.asked)), **style)
        hosts.plot(course.asked, course.hosts_used, **style)
    headings = "Servers refused", f"{scarcest or 'Capacity'} in use", "Hosts in use"
    for panel, heading in zip(panels, headings, strict=True):
        panel.set_title(heading, loc="left")
        panel.set_xlabel("Servers asked for")
        top = max(panel.get_ylim()[1], 1.02)
        panel.set_ylim(-0.02 * top, top)
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
        panel.xaxis.set_major_formatter("{x:,.0f}")
        panel.grid(alpha=0.25)
        panel.spines[["top", "right"]].set_visible(False)
    for panel in refusals, hosts:
        panel.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
        panel.yaxis.set_major_formatter("{x:,.0f}")
    fullness.yaxis.set_major_formatter(PercentFormatter(1))
    refusals.legend(loc="upper left", frameon=False)
    figure.suptitle(title, parse_math=False)
    image = io.BytesIO()
    figure.savefig(image, format=image_format)
    return image.getvalue()
