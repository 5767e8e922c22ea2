"""The autopilot's round: evacuate dead hosts, repair breaches, rebalance."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from berth.autopilot.actions import ActionLog, carry_out
from berth.autopilot.policy import Policy, StandingStill
from berth.autopilot.turn import NotOurTurn, Turn
from berth.client.applier import Applier
from berth.client.client import Client
from berth.client.load import LoadClient
from berth.client.plans import Plans
from berth.model.errors import BerthError, NotFound
from berth.model.prose import some_of
from berth.model.schema.autopilot import ActionView, Task
from berth.model.schema.overview import FleetMap
from berth.model.schema.plans import Evacuate, MovingGoal, Plan, Repair

_ADVICE_SECONDS = 3600  # Before advice on one task is given again.
_MOST_NAMED = 5


@dataclass(frozen=True)
class Controls:
    """What an autopilot needs in order to act. `fence` raises unless the host is surely off."""

    applier: Applier
    turn: Turn
    fence: Callable[[str], None] | None


@dataclass
class Autopilot:
    """Without `controls` it only advises. All that must outlast a restart is on the server."""

    client: Client
    log: ActionLog
    policy: Policy
    controls: Controls | None = None
    evacuate: bool = False
    stop: threading.Event = field(default_factory=threading.Event)
    _advised_until: dict[str, float] = field(default_factory=dict)
    # Why it held back, in this round and the last. A standing cause is logged as it begins.
    _holds: set[tuple[Task | None, str]] = field(default_factory=set)
    _last_holds: set[tuple[Task | None, str]] = field(default_factory=set)

    def round(self) -> StandingStill | None:
        """Do what is due. Return why it stood still, if it did."""
        self._last_holds, self._holds = self._holds, set()
        outcome = "error"
        try:
            self._do_tasks()
            outcome = "ok"
        except StandingStill as held:
            outcome = held.cause
            if not isinstance(held, NotOurTurn):
                self._note_hold(None, held.cause, str(held))
            return held
        finally:
            self.log.metrics.rounds.labels(outcome).inc()
            self.log.metrics.last_round.set_to_current_time()
        return None

    def _do_tasks(self) -> None:
        self._check_free()
        if self.controls and (began := self.log.unfinished()):
            self._carry_out(began)
        fleet = self.client.request("GET", "fleet/map", into=FleetMap)
        dead = _dead_in_use(fleet)
        self.policy.check_dead(len(dead), len(fleet.names))
        if dead:
            self._evacuate(dead)
        self.policy.check_window(_now())
        plans = Plans(self.client).all()
        if busy := next((plan for plan in plans if plan.state == "applying"), None):
            raise StandingStill("busy", f"Plan {busy.id} is being applied. Finish it, or abort it.")
        self._repair()
        self._rebalance()

    def _check_free(self) -> None:
        state = self.controls.turn.take() if self.controls else self.log.server.show()
        if self.stop.is_set():
            raise StandingStill("stopping", "The autopilot was told to stop.")
        if state.paused:
            raise StandingStill(
                "paused", f"{state.paused.user} paused it. {state.paused.reason}".strip()
            )

    # The tasks

    def _evacuate(self, dead: list[str]) -> None:
        if not self.evacuate:
            named = some_of(dead, _MOST_NAMED)
            reason = f"Down: {named}. Without --evacuate, their servers are left there."
            self._note_hold("evacuate", ",".join(dead), reason, dead)
            return
        tried = self.policy.just_evacuated(self._recent(), _now())
        for host in (host for host in dead if host not in tried):
            self._act("evacuate", Evacuate(names=[host]), f"{host} is down.", [host])

    def _repair(self) -> None:
        if broken := [group.name for group in self.client.groups() if group.in_breach]:
            max_moves, pinned = self._allowance()
            goal = Repair(max_moves=max_moves, pinned=pinned)
            self._act("repair", goal, f"In breach of a hard rule: {some_of(broken, _MOST_NAMED)}.")

    def _rebalance(self) -> None:
        reason: str | None = f"Booked load differs by more than {self.policy.tolerance:g} points."
        if self.policy.by == "measured":
            reason = self.policy.why_rebalance(LoadClient(self.client).of_fleet())
        if reason:
            self._act("rebalance", self.policy.rebalance(*self._allowance()), reason)

    def _allowance(self) -> tuple[int, list[str]]:
        """How many moves may be made now, and the servers that are resting."""
        recent, now = self._recent(), _now()
        moves_left = self.policy.moves_left(recent, now)
        return moves_left, sorted(filter(self._exists, self.policy.resting(recent, now)))

    def _recent(self) -> list[ActionView]:
        return self.log.since(_now() - self.policy.memory)

    def _exists(self, server: str) -> bool:
        try:
            self.client.server(server)
        except NotFound:
            return False
        return True

    # Acting

    def _act(
        self, task: Task, goal: MovingGoal, reason: str, hosts: list[str] | None = None
    ) -> None:
        """Ask for a plan, and then advise it or apply it."""
        hosts, plans = hosts or [], Plans(self.client)
        subject = " ".join([task, *hosts])
        if time.monotonic() < self._advised_until.get(subject, 0):
            return
        view = plans.wait(plans.create(goal).id)
        plan = view.plan
        assert plan is not None
        if not plan.moves:
            plans.delete(view.id)  # Or it would soon push operators' plans out of the list.
            if task != "rebalance" or self.policy.by == "measured":
                self._note_hold(task, subject, f"{reason} {_why_no_moves(plan)}", hosts)
        elif self.controls is None:
            self.log.write(task, "advised", f"{reason} {_effect(plan)}", view.id, plan.moves, hosts)
            self._advised_until[subject] = time.monotonic() + _ADVICE_SECONDS
        elif all(map(self._fence, hosts)):
            reason = f"{reason}{' It has been fenced.' * bool(hosts)} {_effect(plan)}"
            self._carry_out(self.log.write(task, "began", reason, view.id, plan.moves, hosts))
        else:
            plans.delete(view.id)

    def _fence(self, host: str) -> bool:
        """Return whether the host is surely off, and will count as dead until it is marked up."""
        assert self.controls is not None
        assert self.controls.fence is not None
        self._check_free()
        if self.client.host(host).state != "down":
            return False
        try:
            self.controls.fence(host)
        except BerthError as error:
            reason = f"{host} is down but could not be fenced, so it may still run its servers."
            self._note_hold("evacuate", f"fence {host}", f"{reason} {error}", [host])
            return False
        self.client.mark_down(host)
        return True

    def _carry_out(self, began: ActionView) -> None:
        assert self.controls is not None
        turn = self.controls.turn

        def gate(is_new: bool) -> None:
            if not is_new:  # A move that was cut off is seen to its end.
                turn.take()
                return
            self._check_free()
            if began.task != "evacuate":
                self.policy.check_window(_now())

        carry_out(began, self.controls.applier, gate, self.log)
        self._check_free()

    def _note_hold(
        self, task: Task | None, cause: str, reason: str, hosts: list[str] | None = None
    ) -> None:
        self._holds.add((task, cause))
        if (task, cause) not in self._last_holds and not self.stop.is_set():
            self.log.write(task, "held", reason, hosts=hosts or [])


def _dead_in_use(fleet: FleetMap) -> list[str]:
    """The hosts that are down and still hold something. One that is disabled is the operator's."""
    return [
        name
        for n, (name, state) in enumerate(zip(fleet.names, fleet.states, strict=True))
        if state == "down" and any(amounts.used[n] for amounts in fleet.resources.values())
    ]


def _effect(plan: Plan) -> str:
    main = plan.figures[0]
    return f"The plan takes '{main.name}' from {main.before:g} to {main.after:g}."


def _why_no_moves(plan: Plan) -> str:
    left = " ".join(f"{each.name}: {each.reason}" for each in plan.left[:_MOST_NAMED])
    return f"No move was found that is allowed and worth making. {left}".strip()


def _now() -> datetime:
    return datetime.now().astimezone()
