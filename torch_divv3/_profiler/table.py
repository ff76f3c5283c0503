"""The table that `--check` and `--profile` print. The second has columns for the times too."""

import os
from pathlib import Path

from torch_divv3._profiler import verdicts
from torch_divv3._profiler.findings import (
    INEXACT,
    KINDS,
    LOST,
    NOT_CHECKED,
    WRONG,
    Finding,
    Place,
    Run,
    Site,
    Sums,
)

_MOST_TIMED_ROWS = 12
_ROW = "{:<25} {:<5} {:<16} {:<17} {:>9} {}{:>6}"
_TIMES = "{:>7} {:>7} "
_HEADINGS = {WRONG: "WRONG", LOST: "LOST IN /", INEXACT: "inexact"}


def of_check(run: Run, programs_status: int) -> list[str]:
    shown = [site for site, sums in run.sites.items() if sums.findings]
    ending = f"signal {-programs_status}" if programs_status < 0 else f"status {programs_status}"
    return [
        *("", "torch_divv3: the check of this program's divisions"),
        *_rows(run, shown, is_timed=False),
        *[f"The program ended with {ending}. This is the check of what ran."]
        * bool(programs_status),
        *verdicts.on_values(run),
    ]


def of_profile(run: Run) -> list[str]:
    by_time = sorted(run.sites, key=lambda site: -run.sites[site].pytorchs_seconds)
    slowest = set(by_time[:_MOST_TIMED_ROWS])
    shown = [s for s, sums in run.sites.items() if s in slowest or sums.findings or s.fault]
    hidden = len(run.sites) - len(shown)
    return [
        "",
        "torch_divv3: the lines that divide, and their total time with PyTorch's kernel and ours",
        *_rows(run, shown, is_timed=True),
        *[f"and {hidden} cheaper ones, which the verdict counts"] * bool(hidden),
        *verdicts.on_values(run),
        *verdicts.on_speed(run),
    ]


def _rows(run: Run, shown: list[Site], is_timed: bool) -> list[str]:
    times = _TIMES.format("PyTorch", "ours") * is_timed
    heading = _ROW.format("line", "op", "dtypes", "shape", "calls", times, "device")
    rows = [line for site in shown for line in _row(site, run.sites[site], is_timed)]
    return [heading, *rows] if rows else []


def _row(site: Site, sums: Sums, is_timed: bool) -> list[str]:
    remarks = [f"called from {_end_of(_name(site.users_place), 27)}"] if site.users_place else []
    if is_timed and (reason := _why_not_timed(site)):
        remarks.append(reason)
    below = ["; ".join(remarks), *_on_values(site, sums)]
    return [_cells(site, sums, is_timed), *(f"    {text}" for text in below if text)]


def _cells(site: Site, sums: Sums, is_timed: bool) -> str:
    line = _end_of(_name(site.place), 25)
    if not site.is_division:
        return f"{line:<25} {site.operation}"
    times = [verdicts.duration(sums.pytorchs_seconds), verdicts.duration(sums.our_seconds)]
    if site.reason:
        times[not site.is_taken] = "-"  # under a switch, the call that was timed is ours
    shape = _end_of("x".join(map(str, sums.shape)) or "one value", 17)
    cells = line, site.operation, _end_of(site.dtypes, 16), shape, sums.calls
    return _ROW.format(*cells, _TIMES.format(*times) * is_timed, site.device)


def _why_not_timed(site: Site) -> str | None:
    if site.is_taken or not site.reason:
        return site.reason
    if site.device.startswith("npu"):
        return None if site.fault else "left to PyTorch: no fault is known"
    return f"left to PyTorch: {site.reason}"


def _on_values(site: Site, sums: Sums) -> list[str]:
    lines = []
    for kind in filter(sums.amount_of, KINDS):
        finding = sums.findings[kind]
        lines.append(f"{_summary(kind, finding, sums)}: {finding.cause}")
        lines += [f"first: {finding.example}"] * bool(finding.example)
        where = f" at {_path(site.place)}" if kind == LOST and site.place else ""
        lines += [f"cure{where}: {finding.cure}"] * bool(finding.cure)
    if site.fault and not lines:
        fault = f"torch_npu's {site.operation} {site.fault}"
        return [f"right in {verdicts.counted(sums.compared, 'value')}, but {fault}"]
    return lines


def _summary(kind: str, finding: Finding, sums: Sums) -> str:
    if kind == NOT_CHECKED:
        return "not checked" + f" in {verdicts.counted(finding.amount, 'call')}" * bool(sums.calls)
    error = f", by {finding.largest_error:.2g} at most" if finding.largest_error else ""
    values = verdicts.counted(sums.compared, "value")
    return f"{_HEADINGS[kind]} in {finding.amount:,} of {values}{error}"


def _name(place: Place | None) -> str:
    if place and place.is_backward_pass:
        return "a backward pass"
    return f"{Path(place.file).name}:{place.line}" if place else "outside Python"


def _path(place: Place) -> str:
    """Enough to open the file by."""
    return f"{place.file.removeprefix(os.getcwd() + os.sep)}:{place.line}"


def _end_of(text: str, width: int) -> str:
    return text if len(text) <= width else f"..{text[2 - width :]}"
