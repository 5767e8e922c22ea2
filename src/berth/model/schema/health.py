"""What `berth doctor` reports."""

from collections.abc import Iterable
from itertools import islice

from berth.model.schema.views import View

MOST_FINDINGS_LISTED = 100


class Finding(View, frozen=True):
    subject: str
    problem: str


class Check(View, frozen=True):
    """`title` is what holds if `count` is 0. The first 100 findings are listed."""

    name: str
    title: str
    count: int
    findings: list[Finding]
    remedy: str | None


class Checkup(View, frozen=True):
    """`notes` say what Berth cannot know. They are no fault."""

    checks: list[Check]
    notes: tuple[str, ...] = ()


def check(name: str, title: str, findings: Iterable[Finding], remedy: str) -> Check:
    findings = iter(findings)
    listed = list(islice(findings, MOST_FINDINGS_LISTED))
    count = len(listed) + sum(1 for _ in findings)
    return Check(name, title, count, listed, remedy if count else None)
