"""The sentences at the end of a report: on the values, and on the speed."""

from torch_divv3._profiler.findings import (
    COMPILED,
    INEXACT,
    LOST,
    NOT_CHECKED,
    UNFOLLOWED,
    USE_EXACT,
    WRONG,
    Run,
    Site,
)

_SMALLEST_GAIN = 1.05  # less is lost in the noise of a run
_LARGE_SHARE = 0.15


def on_values(run: Run) -> list[str]:
    if not run.processes:
        return ["Nothing was checked: no process of the program imported torch."]
    lines = []
    if wrong := run.amount_of(WRONG):
        cures = {sums.findings[WRONG].cure for sums in run.sites.values() if sums.amount_of(WRONG)}
        advice = "TORCH_DIVV3_EXACT=1 corrects them" if cures == {USE_EXACT} else "See each cure"
        lines.append(f"Wrong values: {wrong:,}. {advice}.")
    if lost := run.amount_of(LOST):
        lines.append(f"Values lost in /: {lost:,}. Change those lines as their cures say.")
    if inexact := run.amount_of(INEXACT):
        lines.append(f"Inexact values: {inexact:,}. They are off by no more than a rounding.")
    if unchecked := _unchecked(run):
        lines.append(f"Not checked: {unchecked}. These may hide wrong values.")
    if lines:
        return [*lines, f"Compared: {_counts(run)}.", *_on_exposure(run)]
    if not run.calls:
        return ["No division by PyTorch's operators was seen."]
    return [f"All right: {_counts(run)}.", *_on_exposure(run)]


def _counts(run: Run) -> str:
    calls, processes = counted(run.calls, "call"), counted(run.processes, "process", "es")
    return f"{counted(run.compared, 'value')}, of {calls} in {processes}"


def _unchecked(run: Run) -> str:
    nouns = {COMPILED: ("compiled region", "s"), UNFOLLOWED: ("process", "es")}
    amounts: dict[tuple[str, str], int] = {}
    for site, sums in run.sites.items():
        noun = nouns.get(site.operation, ("call", "s"))
        amounts[noun] = amounts.get(noun, 0) + sums.amount_of(NOT_CHECKED)
    return ", ".join(counted(amount, *noun) for noun, amount in amounts.items() if amount)


def _on_exposure(run: Run) -> list[str]:
    exposed = {site.place for site, sums in run.sites.items() if site.fault and not sums.findings}
    if not exposed:
        return []
    lines = counted(len(exposed), "line")
    return [f"Other inputs may go wrong on {lines}. TORCH_DIVV3_EXACT=1 prevents that."]


def on_speed(run: Run) -> list[str]:
    sites = run.sites
    if not run.calls:
        return ["With no division to take, accelerate() will not help."]
    dividing = sum(sums.pytorchs_seconds for sums in sites.values())
    seconds = max(run.seconds, dividing, 1e-9)  # threads may divide at once
    gain = seconds / (seconds - dividing + sum(sums.our_seconds for sums in sites.values()))
    if gain >= _SMALLEST_GAIN:
        advice = f"TORCH_DIVV3_ACCELERATE=1 should make it {gain:.2f} times as fast."
    elif any(site.is_taken for site in sites):
        advice = "For a verdict, profile with both switches off."
    else:
        advice = f"accelerate() will not help: expect {gain:.2f} times the speed."
    verdict = f"Division is {dividing / seconds:.1%} of {duration(seconds)}. {advice}"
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


def counted(amount: int, noun: str, plural: str = "s") -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else plural}"


def duration(seconds: float) -> str:
    for unit, size in (("us", 1e-6), ("ms", 1e-3)):
        if seconds < 999.5 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.1f} s"
