"""The report of `--json`. docs/checking.md gives its schema, which may only gain keys."""

from typing import Any

from torch_divv3._profiler.findings import (
    INEXACT,
    KINDS,
    NOT_CHECKED,
    Finding,
    Place,
    Run,
    Site,
    Sums,
)

_VERSION = 1


def describe(run: Run, task: str, program: list[str], programs_status: int) -> dict[str, Any]:
    is_timed = task == "profile"
    return {
        "version": _VERSION,
        "task": task,
        "program": program,
        "program_status": programs_status,
        "verdict": _verdict(run),
        "processes": run.processes,
        "seconds": run.seconds if is_timed else None,
        "calls": run.calls,
        "compared": run.compared,
        "totals": {kind: run.amount_of(kind) for kind in KINDS},
        "rows": [_row(site, sums, is_timed) for site, sums in run.sites.items()],
    }


def _verdict(run: Run) -> str:
    if run.has_wrong_values:
        return "wrong"
    if run.amount_of(NOT_CHECKED) or not run.processes:
        return "incomplete"
    return "inexact" if run.amount_of(INEXACT) else "right"


def _row(site: Site, sums: Sums, is_timed: bool) -> dict[str, Any]:
    is_timed = is_timed and site.is_division
    return {
        "place": _place(site.place),
        "called_from": _place(site.users_place),
        "operation": site.operation,
        "dtypes": site.dtypes or None,
        "device": site.device or None,
        "shape": sums.shape if site.is_division else None,
        "calls": sums.calls,
        "compared": sums.compared,
        "known_fault": site.fault,
        "findings": [_finding(kind, sums.findings[kind]) for kind in KINDS if sums.amount_of(kind)],
        "pytorch_seconds": sums.pytorchs_seconds if is_timed and not site.is_taken else None,
        "our_seconds": sums.our_seconds
        if is_timed and (site.is_taken or not site.reason)
        else None,
    }


def _finding(kind: str, finding: Finding) -> dict[str, Any]:
    return {
        "kind": kind,
        "count": finding.amount,
        "cause": finding.cause,
        "example": finding.example,
        "largest_error": finding.largest_error,
        "cure": finding.cure,
    }


def _place(place: Place | None) -> dict[str, Any] | None:
    return {"file": place.file, "line": place.line} if place else None
