"""The profiler's report."""

from pathlib import Path

from torch_divv3._profiler.places import BACKWARD, Place
from torch_divv3._profiler.recorder import Findings, Site, Sums

_MOST_ROWS = 12
_SMALLEST_GAIN = 1.05  # less is lost in the noise of a run
_LARGE_SHARE = 0.15
_ROW = "{:<25} {:<5} {:<16} {:<17} {:>9} {:>7} {:>7} {:>6}"


def lines(processes: list[Findings]) -> list[str]:
    """The first process is the main one."""
    sites: dict[Site, Sums] = {}
    for findings in processes:
        for site, sums in findings.sites.items():
            sites.setdefault(site, Sums()).add(sums)
    rows = sorted(sites.items(), key=lambda row: -row[1].pytorchs_seconds)
    shown = [row for rank, row in enumerate(rows) if rank < _MOST_ROWS or row[0].fault]
    found = [
        "",
        "torch_divv3: the lines that divide, and their total time with PyTorch's kernel and ours",
    ]
    if rows:
        found.append(
            _ROW.format("line", "op", "dtypes", "shape", "calls", "PyTorch", "ours", "device")
        )
    for site, sums in shown:
        found += _row(site, sums)
    if hidden := len(rows) - len(shown):
        found.append(f"and {hidden} cheaper ones, which the verdict counts")
    if any(findings.has_compiled for findings in processes):
        found.append("Divisions in the code that torch.compile generates are not seen.")
    # Workers run beside the main process, which mostly waits if they are the ones with work to do.
    seconds = max(processes[0].seconds, sum(findings.busy_seconds for findings in processes))
    return [*found, *_verdict_on_speed(sites, seconds), *_verdict_on_values(sites)]


def _row(site: Site, sums: Sums) -> list[str]:
    shape = "x".join(map(str, sums.shape)) or "one value"
    cells = [_end_of(_place(site.place), 25), site.operation, _end_of(site.dtypes, 16)]
    cells += [_end_of(shape, 17), str(sums.calls)]
    times = [_time(sums.pytorchs_seconds), "-" if site.reason else _time(sums.our_seconds)]
    remarks = [f"called from {_end_of(_place(site.users_place), 27)}"] if site.users_place else []
    if site.reason and site.is_taken:
        remarks.append(site.reason)
        times.reverse()  # the call that was timed is ours
    elif site.reason and not site.fault:
        is_on_npu = site.device.startswith("npu")
        remarks.append(f"left to PyTorch: {'no fault is known' if is_on_npu else site.reason}")
    return [
        _ROW.format(*cells, *times, site.device),
        *(f"    {text}" for text in ("; ".join(remarks), *_on_values(site, sums)) if text),
    ]


def _on_values(site: Site, sums: Sums) -> list[str]:
    compared, wrong, example = sums.values
    fault = f"torch_npu's {site.operation} {site.fault}"
    if wrong:
        return [f"WRONG in {wrong:,} of {compared:,} values: {fault}", f"first: {example}"]
    seen = f"no wrong value among {compared:,}" if compared else "not compared"
    return [f"{seen}, but {fault}"] if site.fault else []


def _verdict_on_values(sites: dict[Site, Sums]) -> list[str]:
    exposed = [sums.values.wrong for site, sums in sites.items() if site.fault]
    if any(exposed):
        return [
            f"Wrong values from torch_npu: {sum(exposed):,}. TORCH_DIVV3_EXACT=1 corrects them."
        ]
    mild = "No wrong value was seen. TORCH_DIVV3_EXACT=1 keeps it so for other inputs."
    return [mild] if exposed else []


def _verdict_on_speed(sites: dict[Site, Sums], seconds: float) -> list[str]:
    if not sites:
        return ["No division by PyTorch's operators was seen, so accelerate() will not help."]
    dividing = sum(sums.pytorchs_seconds for sums in sites.values())
    seconds = max(seconds, dividing)  # threads may divide at once
    gain = seconds / (seconds - dividing + sum(sums.our_seconds for sums in sites.values()))
    if gain >= _SMALLEST_GAIN:
        advice = f"TORCH_DIVV3_ACCELERATE=1 should make it {gain:.2f} times as fast."
    elif any(site.is_taken for site in sites):
        advice = "For a verdict, profile with both switches off."
    else:
        advice = f"accelerate() will not help: expect {gain:.2f} times the speed."
    verdict = f"Division is {dividing / seconds:.1%} of {_time(seconds)}. {advice}"
    fusible = sum(sums.pytorchs_seconds for site, sums in sites.items() if _would_fuse(site))
    if fusible < _LARGE_SHARE * seconds:
        return [verdict]
    return [
        "Other elementwise work surrounds it: torch.compile with accelerate() should gain more.",
        verdict,
    ]


def _would_fuse(site: Site) -> bool:
    is_surrounded = site.place is not None and site.place.has_elementwise_neighbours
    return is_surrounded and site.device == "cpu" and site.operation != "/"


def _place(place: Place | None) -> str:
    if place and place.file == BACKWARD:
        return "a backward pass"
    return f"{Path(place.file).name}:{place.line}" if place else "outside Python"


def _time(seconds: float) -> str:
    for unit, size in (("us", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.1f} s"


def _end_of(text: str, width: int) -> str:
    return text if len(text) <= width else f"..{text[2 - width :]}"
