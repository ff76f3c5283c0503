"""What the recorder finds, and the reports show. It is plain data, since those have no torch."""

from dataclasses import dataclass, field
from typing import NamedTuple

# The kinds of finding, the worst first.
KINDS = WRONG, LOST, INEXACT, NOT_CHECKED = "wrong", "lost", "inexact", "not_checked"

# What a site stands for where it is no division.
COMPILED, UNFOLLOWED = "compiled", "process"

USE_EXACT = "set TORCH_DIVV3_EXACT=1"


class Place(NamedTuple):
    file: str
    line: int
    has_elementwise_neighbours: bool = False
    is_backward_pass: bool = False


class Site(NamedTuple):
    """What a row of a report stands for."""

    place: Place | None  # None in a thread that runs no Python
    users_place: Place | None  # if the first is in a library
    operation: str
    dtypes: str = ""
    device: str = ""
    reason: str | None = None  # why our kernel was not timed
    is_taken: bool = False  # by a switch
    fault: str | None = None  # why torch_npu may be wrong for other values

    @property
    def is_division(self) -> bool:
        return self.operation not in (COMPILED, UNFOLLOWED)


class Finding(NamedTuple):
    amount: int  # of values, or of calls that were not checked
    cause: str
    cure: str | None = None
    example: str | None = None  # the first
    largest_error: float | None = None  # of inexact values

    def plus(self, later: "Finding") -> "Finding":
        """If the first cure is not enough for the later values, theirs is given too."""
        cures = dict.fromkeys(
            part for cure in (self.cure, later.cure) if cure for part in cure.split("; ")
        )
        return self._replace(
            amount=self.amount + later.amount,
            cure="; ".join(cures) or None,
            largest_error=max(self.largest_error or 0, later.largest_error or 0) or None,
        )


@dataclass
class Sums:
    calls: int = 0
    pytorchs_seconds: float = 0
    our_seconds: float = 0
    shape: list[int] = field(default_factory=list)
    compared: int = 0  # values
    findings: dict[str, Finding] = field(default_factory=dict)  # by kind
    votes: int = 0  # for the shape

    def add(self, other: "Sums") -> None:
        """A majority vote finds the commonest shape, in constant memory."""
        self.calls += other.calls
        self.pytorchs_seconds += other.pytorchs_seconds
        self.our_seconds += other.our_seconds
        self.compared += other.compared
        for kind, later in other.findings.items():
            self.findings[kind] = (
                self.findings[kind].plus(later) if kind in self.findings else later
            )
        self.votes += other.calls if other.shape == self.shape else -other.calls
        if self.votes < 0:
            self.shape, self.votes = other.shape, -self.votes

    def amount_of(self, kind: str) -> int:
        return self.findings[kind].amount if kind in self.findings else 0


class Clock(NamedTuple):
    seconds: float = 0  # from the start of a process, as they would be without the recorder
    busy_seconds: float = 0  # the same, less waiting


class Process(NamedTuple):
    sites: dict[Site, Sums]
    clock: Clock


class Run:
    """All the processes of a program together. The first is its main one."""

    def __init__(self, processes: list[Process]) -> None:
        self.processes = len(processes)
        sites: dict[Site, Sums] = {}
        for process in processes:
            for site, sums in process.sites.items():
                sites.setdefault(site, Sums()).add(sums)
        self.sites = dict(sorted(sites.items(), key=lambda row: _rank(row[1])))
        # Workers run beside the main process, which mostly waits if they have the work to do.
        clocks = [process.clock for process in processes] or [Clock()]
        self.seconds = max(clocks[0].seconds, sum(clock.busy_seconds for clock in clocks))

    def amount_of(self, kind: str) -> int:
        return sum(sums.amount_of(kind) for sums in self.sites.values())

    @property
    def calls(self) -> int:
        return sum(sums.calls for sums in self.sites.values())

    @property
    def compared(self) -> int:
        return sum(sums.compared for sums in self.sites.values())

    @property
    def has_wrong_values(self) -> bool:
        return bool(self.amount_of(WRONG) or self.amount_of(LOST))

    @property
    def could_follow_nothing(self) -> bool:
        failures = self.sites.get(Site(None, None, UNFOLLOWED), Sums()).amount_of(NOT_CHECKED)
        return 0 < failures == self.processes


def _rank(sums: Sums) -> tuple[float, ...]:
    """Worse findings come first, and then the slower lines."""
    return *(-sums.amount_of(kind) for kind in KINDS), -sums.pytorchs_seconds
