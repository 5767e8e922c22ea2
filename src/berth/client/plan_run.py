"""One pass over the steps of one plan, with independent steps side by side."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue

from msgspec.structs import asdict

from berth.client.mover import Immovable, MoveFailed, Mover, MoveRequest, MoveUncertain
from berth.client.plans import Plans
from berth.model.errors import Conflict, NotFound
from berth.model.limits import MAX_NAME
from berth.model.schema.plans import (
    AbortSpec,
    BeginSpec,
    ConfirmSpec,
    Leftover,
    Move,
    PlanView,
    Step,
    disabled_reason,
)

_POLL_SECONDS = 1.0
_MOST_MAINTAINED = 64  # Hosts at once.
_SKIPS_IN_A_ROW = 10  # After so many, the fault is the mover's.


@dataclass(frozen=True)
class Limits:
    """How hard the applier tries.

    `parallel` moves run at once, by default as many as the mover says, and `per_host` of them into
    or out of one host. A server is offered `tries` targets. The rest is planned afresh up to
    `replans` times. Without `keep_going`, the first refusal ends the run.
    """

    parallel: int | None = None
    per_host: int = 1
    tries: int = 3
    replans: int = 3
    keep_going: bool = True


@dataclass(frozen=True)
class MaintenanceRequest:
    """A host that a rolling plan has emptied. `resumed` means that work on it may have begun."""

    host: str
    plan: str
    wave: int
    resumed: bool


Maintenance = Callable[[MaintenanceRequest], None]


class _RefusedMove(MoveFailed):
    """A mover's refusal, with the move that it is about."""

    def __init__(self, move: Move, error: MoveFailed) -> None:
        super().__init__(str(error))
        self.move, self.final = move, isinstance(error, Immovable)


class PlanRun:
    """Steps are begun and rolled back on the caller's thread, and carried out on one each.

    `skipped` has, by id, the servers that the mover would not move, and `split` the affinity groups
    that this left in two domains. If the run `gave_up`, no other plan should be tried.
    """

    def __init__(
        self,
        plans: Plans,
        view: PlanView,
        mover: Mover | None,
        limits: Limits,
        wait: float,
        tell: Callable[[str], None],
        maintain: Maintenance | None,
    ) -> None:
        if view.plan is None:
            why = view.message if view.state == "failed" else "It is still being made."
            raise Conflict(f"Plan {view.id} has no steps to apply. {why}")
        self.view = view
        self._plan = view.plan
        self.steps = list(self._plan.steps)
        self.moved: list[Move] = []
        self.skipped: dict[str, Leftover] = {}
        self.split: list[str] = []
        self.gave_up = False
        self._plans, self._mover, self._limits = plans, mover, limits
        self._wait, self._tell, self._maintain = wait, tell, maintain
        self._parallel = limits.parallel or (mover.parallel if mover else 1)
        self._done, self._ahead = view.done, set(view.ahead)
        self._pending = set(self.unfinished())
        self._running: set[int] = set()
        self._put_off: set[int] = set()  # These did not hold beside the steps under way.
        self._results: SimpleQueue[tuple[int, BaseException | None]] = SimpleQueue()
        self._refusals: defaultdict[int, list[_RefusedMove]] = defaultdict(list)
        self._given_up_steps: set[int] = set()
        self._skips_in_a_row = 0
        self._disabled: set[str] = set()  # By the mover, for this run.
        self._fault: BaseException | None = None

    def carry_out(self, *, resume: bool) -> None:
        """Take every step that can be taken."""
        if not self.steps and self.view.state != "done":
            self._begin(1, BeginSpec(1))
        for number in self._plan.under_way(self._done, self._ahead, self.view.awaited):
            self._begin(number, BeginSpec(number, resume=resume))
        while self._begin_what_is_ready():
            self._settle(*self._results.get())
        if self._fault:
            raise self._fault
        if self.unfinished():
            self._call_off()

    def unfinished(self) -> dict[int, Step]:
        numbers = range(self._done + 1, len(self.steps) + 1)
        return {number: self.steps[number - 1] for number in numbers if number not in self._ahead}

    def not_reached(self) -> list[Leftover]:
        """The servers and hosts whose steps were held up by others."""
        why = "The run stopped before it." if self.gave_up else "A refused move is in its way."
        names = (
            name
            for number, step in self.unfinished().items()
            if number not in self._given_up_steps
            for name in [move.name for move in step.moves] or [step.emptied or ""]
        )
        return [Leftover(name, why) for name in dict.fromkeys(names)]

    # Beginning

    def _begin_what_is_ready(self) -> bool:
        """Return whether any step is under way."""
        if not self._running:
            self._put_off.clear()
        for number in sorted(self._pending - self._put_off):
            if self._fault or self.gave_up:
                break
            if self._has_slot(self.steps[number - 1]) and self._plan.may_begin(
                number, self._done, self._ahead
            ):
                not_on = [refusal.move.target for refusal in self._refusals.get(number, ())]
                try:
                    self._begin(number, BeginSpec(number, False, bool(self._running), not_on))
                except Exception as error:
                    self._fault = error  # The steps under way must still be seen to their end.
        return bool(self._running)

    def _has_slot(self, step: Step) -> bool:
        running = [self.steps[number - 1] for number in self._running]
        moving = [other for other in running if other.moves]
        if step.emptied:
            return len(running) - len(moving) < _MOST_MAINTAINED
        if len(moving) >= self._parallel:
            return False
        busy = Counter(host for other in moving for host in _hosts_of(other.moves))
        return all(busy[host] < self._limits.per_host for host in _hosts_of(step.moves))

    def _begin(self, number: int, spec: BeginSpec) -> None:
        try:
            status = self._plans.begin(self.view.id, spec)
        except Conflict:
            if spec.alongside:
                self._put_off.add(number)
            elif spec.not_on:
                self._skip(number)
            else:
                raise
            return
        self._pending.discard(number)
        if status.state == "stale":
            if not self._refusals:
                self._enable_hosts_not_reached()
                raise Conflict(status.message)
            return  # A refusal has changed what the plan counted on.
        if not self.steps:
            self._disable_hosts(None)
            return
        if spec.not_on or self.steps[number - 1].planned:
            self.steps[number - 1] = self._plans.step(self.view.id, number)
        step = self.steps[number - 1]
        awaited = [key for key in step.subjects if key in status.awaited]
        if awaited and not spec.resume and not self._has_slot(step):
            # Its new target is busy.
            self._plans.abort(self.view.id, AbortSpec("It waits for its target.", number))
            self._pending.add(number)
            self._put_off.add(number)
            return
        try:
            self._disable_hosts(step.wave)
        except Exception as error:
            if awaited and not spec.resume:
                self._abort(number, f"A host could not be disabled. {error}")
            raise
        self._running.add(number)
        work = number, step, awaited, spec.resume
        if self._parallel == 1 and step.moves:
            self._work(*work)  # So that Ctrl-C reaches the mover.
        else:
            threading.Thread(target=self._work, args=work, daemon=True).start()

    def _disable_hosts(self, wave: int | None) -> None:
        hosts = set(self._plan.disables)
        if wave is not None:
            hosts.intersection_update(self._plan.hosts_of_wave(wave, self._done, self._ahead))
        for host in sorted(hosts - self._disabled):
            if self._mover:
                self._mover.disable_host(host, disabled_reason(self.view.kind, self.view.id))
            self._disabled.add(host)

    # Carrying out

    def _work(self, number: int, step: Step, awaited: list[str], resumed: bool) -> None:
        try:
            if step.emptied and awaited:
                self._maintain_host(number, step, resumed)
            for move in step.moves:
                if move.server in awaited:
                    where = {"plan": self.view.id, "step": number, "group": step.group}
                    self._move(move, MoveRequest(**dict(asdict(move), **where), resumed=resumed))
        except Exception as error:
            self._results.put((number, error))
        else:
            self._results.put((number, None))

    def _maintain_host(self, number: int, step: Step, resumed: bool) -> None:
        host, wave = step.emptied or "", step.wave or 0
        self._tell(f"Step {number} of {len(self.steps)}: maintenance of {host}, in wave {wave}")
        if self._maintain:
            self._maintain(MaintenanceRequest(host, self.view.id, wave, resumed))
        if self._mover and host in self._disabled:
            self._mover.enable_host(host)
        self._plans.confirm(self.view.id, ConfirmSpec(number, host))

    def _move(self, move: Move, request: MoveRequest) -> None:
        route = f"{move.name}, {move.source} to {move.target}"
        self._tell(f"Step {request.step} of {len(self.steps)}: {route}")
        try:
            if self._mover and not (request.resumed and self._needs_no_mover(move)):
                self._mover.move(request)
        except MoveFailed as error:
            if request.resumed:
                # A second call may fail just because the first one worked.
                raise MoveUncertain(str(error)) from None
            raise _RefusedMove(move, error) from None
        self._confirm(request)
        self.moved.append(move)

    def _needs_no_mover(self, move: Move) -> bool:
        """Whether Nova has begun the move already, or the server is gone."""
        try:
            return self._plans.client.server(move.server).host == move.target
        except NotFound:
            return True

    def _confirm(self, request: MoveRequest) -> None:
        deadline, spec = time.monotonic() + self._wait, ConfirmSpec(request.step, request.server)
        while request.server in self._plans.confirm(self.view.id, spec).awaited:
            if time.monotonic() >= deadline:
                raise MoveUncertain(
                    f"After {self._wait:g} s, the allocations of {request.name} "
                    f"are not yet on {request.target} alone."
                )
            time.sleep(_POLL_SECONDS)

    # Ending

    def _settle(self, number: int, error: BaseException | None) -> None:
        self._running.remove(number)
        if error is None:
            self._skips_in_a_row = 0
            self._ahead.add(number)
            while self._done + 1 in self._ahead:
                self._done += 1
                self._ahead.remove(self._done)
        elif isinstance(error, _RefusedMove):
            self._tell(self._abort(number, f"{error} {error.move.name} has not moved."))
            self._after_refusal(number, error)
        elif isinstance(error, MoveFailed):
            # The same command would go on to harm the other hosts.
            host = self.steps[number - 1].emptied or ""
            self._tell(self._abort(number, f"{error} {host} stays disabled."))
            self._disabled.discard(host)
            self._given_up_steps.add(number)
            self.skipped[host] = Leftover(host, f"{error} It stays disabled.")
            self.gave_up = True
        elif isinstance(error, MoveUncertain):
            self._fault = MoveUncertain(f"{error} {how_to_go_on(self.view.id)}")
        else:
            self._fault = error

    def _abort(self, number: int, reason: str) -> str:
        self._plans.abort(self.view.id, AbortSpec(_as_reason(reason), number))
        return f"Step {number} was rolled back. {reason}"

    def _after_refusal(self, number: int, refusal: _RefusedMove) -> None:
        self._refusals[number].append(refusal)
        self.gave_up |= not self._limits.keep_going
        if refusal.final or self.gave_up or len(self._refusals[number]) >= self._limits.tries:
            self._skip(number)
        else:
            self._pending.add(number)

    def _skip(self, number: int) -> None:
        refusals = self._refusals[number]
        move, targets = refusals[-1].move, ", ".join(each.move.target for each in refusals)
        self.skipped[move.server] = Leftover(move.name, f"Refused for {targets}: {refusals[-1]}")
        self._given_up_steps.add(number)
        step = self.steps[number - 1]
        if step.group and move != step.moves[0]:
            self.split.append(step.group)
        self._pending.discard(number)
        self._skips_in_a_row += 1
        self.gave_up |= self._skips_in_a_row >= _SKIPS_IN_A_ROW

    def _enable_hosts_not_reached(self) -> None:
        for step in self.unfinished().values():
            if self._mover and step.emptied and step.emptied in self._disabled:
                self._mover.enable_host(step.emptied)

    def _call_off(self) -> None:
        """Mark the plan as failed. It can be applied again."""
        self._enable_hosts_not_reached()
        first = next(iter([*self.skipped.values(), *self.not_reached()]))
        reason = _as_reason(f"It was not finished. {first.name}: {first.reason}")
        self._plans.abort(self.view.id, AbortSpec(reason))


def _hosts_of(moves: tuple[Move, ...]) -> set[str | None]:
    """The hosts that these moves load. A dead one does no work for a restart."""
    return {m.target for m in moves} | {m.source for m in moves if m.how != "restart"}


def _as_reason(text: str) -> str:
    return "".join(filter(str.isprintable, text))[:MAX_NAME]


def how_to_go_on(plan: str) -> str:
    return (
        f"The step is still under way. Try it again with `berth plan apply {plan} --resume`, "
        f"or see where the machine is and run `berth plan confirm {plan} SERVER` if it moved, "
        f"`berth plan abort {plan}` if not."
    )
