"""Plans and searches on the terminal."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console

from berth.cli.render import output
from berth.model.schema.plans import Figure, Leftover, Plan, PlanView

_MOST_LEFTOVERS = 50
_MOST_LOADS = 20
_ENDINGS = {
    "optimal": "The result is optimal",
    "settled": "The search found nothing better",
    "time_limit": "The search reached its time limit",
    "interrupted": "The search was interrupted",
}


@contextmanager
def searching(seconds: float | None, stop: Callable[[], None]) -> Iterator[Callable[[str], None]]:
    """Yield a function that shows the best so far. Ctrl-C calls `stop`; a second one gives up."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, former)
        stop()

    former = signal.signal(signal.SIGINT, interrupt)
    try:
        console = Console(stderr=True)
        if not console.is_terminal:
            yield lambda best: None
            return
        from rich import progress as bars

        limit = f" of {seconds:g} s" if seconds else ""
        clock = bars.TextColumn(f"{{task.elapsed:.0f}}{limit}, Ctrl-C to stop")
        columns = bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False), clock
        with bars.Progress(*columns, console=console, transient=True) as bar:
            task = bar.add_task("Searching:")
            yield lambda best: bar.update(task, description=f"Searching: {output.plain(best)};")
    finally:
        signal.signal(signal.SIGINT, former)


def show_plan(view: PlanView, *, is_kept: bool = True) -> None:
    """Print a plan. One that `is_kept` by a server can be applied."""
    plan = view.plan
    title = output.styled(f"Plan {view.id}", "bold")
    if plan is None:
        output.say(title, f" ({view.kind}) is {view.state}. {view.message}".rstrip())
        return
    count, noun = len(plan.moves), "server" if view.kind == "batch" else "move"
    output.say(title, f" ({view.kind}, {view.state}): {count:,} {noun}{'s' * (count != 1)}.")
    if plan.steps:
        output.say()
        _show_steps(view, plan)
    if plan.figures:
        output.say()
        rows = ((f.name, *map(_number, (f.before, f.after, f.bound))) for f in plan.figures)
        output.table(("figure", ">before", ">after", ">lower bound"), rows)
    if plan.loads:
        output.say()
        _show_loads(plan)
    for heading, items in ("left", plan.left), ("not checked", plan.unverified):
        if items:
            output.say()
            show_leftovers(items, heading)
    output.say()
    for warning in plan.warnings:
        output.say(output.styled("Warning:", "yellow"), f" {warning}")
    gap = next(filter(None, map(_gap, plan.figures)), "") if plan.ended != "optimal" else ""
    output.say(f"{_ENDINGS[plan.ended]} ({plan.seconds:g} s).{gap}")
    if view.message:
        output.say(view.message)
    if view.state == "ready" and plan.steps and is_kept:
        novas = all(move.origin == "placement" for move in plan.moves)
        how = "" if view.kind == "batch" else " --openstack" if novas else " --command COMMAND"
        how += " --host-command COMMAND" if view.kind == "rolling" else ""
        output.note(f"Nothing has changed yet. To carry it out: berth plan apply {view.id}{how}")


def show_leftovers(items: Sequence[Leftover], heading: str = "left") -> None:
    output.table((heading, "why"), ((item.name, item.reason) for item in items[:_MOST_LEFTOVERS]))
    _say_more(len(items) - _MOST_LEFTOVERS)


def _show_loads(plan: Plan) -> None:
    """The fullest of the hosts whose load changes."""
    fullest = sorted(plan.loads, key=lambda load: -load.after)[:_MOST_LOADS]
    rows = ((load.name, f"{load.before}%", f"{load.after}%") for load in fullest)
    output.table(("host", ">load before", ">after"), rows)
    _say_more(len(plan.loads) - _MOST_LOADS)


def _say_more(count: int) -> None:
    if count > 0:
        output.say(f"And {count:,} more; --json lists all.")


def _show_steps(view: PlanView, plan: Plan) -> None:
    if view.kind == "batch":
        output.table(("server", "host"), ((move.name, move.target) for move in plan.moves))
        return
    rows: list[tuple[object, ...]] = []
    under_way, ahead = plan.under_way(view.done, view.ahead, view.awaited), set(view.ahead)
    for number, step in enumerate(plan.steps, 1):
        done = ["done"] if number <= view.done or number in ahead else []
        awaited = view.awaited if number in under_way else []
        if step.emptied:
            notes = ["maintenance", *["under way"] * bool(awaited), *done]
            rows.append((number, step.wave, None, step.emptied, None, notes))
        for move in step.moves:
            applies = {
                move.how: move.how != "live",
                f"together with group {step.group}": step.group is not None,
                "under way": move.server in awaited,
            }
            notes = [*filter(applies.__getitem__, applies), *done]
            rows.append((number, step.wave, move.name, move.source, move.target, notes))
    output.table(("step", "wave", "server", "from", "to", "note"), rows, optional=("wave", "note"))


def _number(value: float | None) -> str | None:
    return None if value is None else f"{value:,.10g}"


def _gap(figure: Figure) -> str:
    if figure.bound is None:
        return ""
    return f" It is {_number(figure.after - figure.bound)} above the lower bound for {figure.name}."
