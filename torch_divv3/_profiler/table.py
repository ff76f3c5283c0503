"""The profiler's report."""

from pathlib import Path

from torch_divv3._profiler.recorder import Findings, Place, Site, Sums

_MOST_ROWS = 12
_SMALLEST_GAIN = 1.05  # less is lost in the noise of a run
_ACCELERATED = "accelerated already"  # the reason that observation.cpp gives
_ROW = "{:<27} {:<5} {:<18} {:<19} {:>9} {:>8} {:>8}"


def lines(processes: list[Findings]) -> list[str]:
    """The first process is the main one."""
    sites: dict[Site, Sums] = {}
    for findings in processes:
        for site, sums in findings.sites.items():
            sites.setdefault(site, Sums()).add(sums)
    rows = sorted(sites.items(), key=lambda row: -row[1].pytorchs_seconds)
    shown = [row for rank, row in enumerate(rows) if rank < _MOST_ROWS or row[0].warning]
    found = [
        "",
        "torch_divv3: the lines that divide, and their total time with PyTorch's kernel and ours",
    ]
    if rows:
        found.append(_ROW.format("line", "op", "dtypes", "shape", "calls", "PyTorch", "ours"))
    for site, sums in shown:
        found += _row(site, sums)
    if hidden := len(rows) - len(shown):
        found.append(f"and {hidden} cheaper ones, which the verdict counts")
    if any(findings.has_compiled for findings in processes):
        found.append("Divisions in the code that torch.compile generates are not seen.")
    if marked := sum(bool(site.warning) for site in sites):
        found.append(
            f"torch_npu can be wrong in {marked} of these rows, whatever the verdict on speed."
        )
    # Workers run beside the main process, which mostly waits if they are the ones with work to do.
    seconds = max(processes[0].seconds, sum(findings.busy_seconds for findings in processes))
    return [*found, _verdict(sites, seconds)]


def _row(site: Site, sums: Sums) -> list[str]:
    shape = "x".join(map(str, sums.shape)) or "one value"
    cells = [_end_of(_place(site.place), 27), site.operation, _end_of(site.dtypes, 18)]
    cells += [_end_of(shape, 19), str(sums.calls), _time(sums.pytorchs_seconds)]
    remarks = [f"called from {_end_of(_place(site.users_place), 27)}"] if site.users_place else []
    if site.reason == _ACCELERATED:
        remarks.append("accelerated already, so this is our kernel's time")
    elif site.reason and not site.warning:
        remarks.append(f"left to PyTorch: {site.reason}")
    return [
        _ROW.format(*cells, "-" if site.reason else _time(sums.our_seconds)),
        *(f"    {_end_of(text, 96)}" for text in ("; ".join(remarks), site.warning) if text),
    ]


def _verdict(sites: dict[Site, Sums], seconds: float) -> str:
    if not sites:
        return "No division by PyTorch's operators was seen, so accelerate() will not help."
    dividing = sum(sums.pytorchs_seconds for sums in sites.values())
    seconds = max(seconds, dividing)  # threads may divide at once
    gain = seconds / (seconds - dividing + sum(sums.our_seconds for sums in sites.values()))
    share = f"Division is {dividing / seconds:.1%} of {_time(seconds)}."
    if gain >= _SMALLEST_GAIN:
        return f"{share} TORCH_DIVV3_ACCELERATE=1 should make it {gain:.2f} times as fast."
    if any(site.reason == _ACCELERATED for site in sites):
        return f"{share} For a verdict, profile with accelerate() off."
    return f"{share} accelerate() will not help: expect {gain:.2f} times the speed."


def _place(place: Place | None) -> str:
    if place and place.file.endswith("torch/autograd/graph.py"):
        return "a backward pass"
    return f"{Path(place.file).name}:{place.line}" if place else "outside Python"


def _time(seconds: float) -> str:
    for unit, size in (("us", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.1f} s"


def _end_of(text: str, width: int) -> str:
    return text if len(text) <= width else f"..{text[2 - width :]}"
