"""Plans and searches on the terminal."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from berth.cli.render import output
from berth.model.schema.plans import Figure, Plan, PlanView

_MOST_LEFTOVERS = 50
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


def show_plan(view: PlanView) -> None:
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
    if plan.left:
        output.say()
        shown = plan.left[:_MOST_LEFTOVERS]
        output.table(("left", "why"), ((item.name, item.reason) for item in shown))
        if more := len(plan.left) - len(shown):
            output.say(f"And {more:,} more; --json lists all.")
    output.say()
    gap = next(filter(None, map(_gap, plan.figures)), "") if plan.ended != "optimal" else ""
    output.say(f"{_ENDINGS[plan.ended]} ({plan.seconds:g} s).{gap}")
    if view.message:
        output.say(view.message)
    if view.state == "ready" and plan.steps:
        how = "" if view.kind == "batch" else " --command COMMAND"
        output.note(f"Nothing has changed yet. To carry it out: berth plan apply {view.id}{how}")


def _show_steps(view: PlanView, plan: Plan) -> None:
    if view.kind == "batch":
        output.table(("server", "host"), ((move.name, move.target) for move in plan.moves))
        return
    rows = []
    for number, step in enumerate(plan.steps, 1):
        for move in step.moves:
            notes = {
                f"together with group {step.group}": step.group is not None,
                "under way": move.server in view.awaited,
                "done": number <= view.done,
            }
            said = [note for note, applies in notes.items() if applies]
            rows.append((number, move.name, move.source, move.target, said))
    output.table(("step", "server", "from", "to", "note"), rows, optional=("note",))


def _number(value: float | None) -> str | None:
    return None if value is None else f"{value:,.10g}"


def _gap(figure: Figure) -> str:
    if figure.bound is None:
        return ""
    return f" It is {_number(figure.after - figure.bound)} above the lower bound for {figure.name}."
