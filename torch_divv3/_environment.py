"""Reads the environment variables, which are all on or off.

Set them before Python starts. Each takes `1`, `true`, `on`, `yes` or their opposites, in any letter
case. An empty value counts as unset. Any other gives a warning, and the default.

`TORCH_DIVV3_EXACT`
    Turns on `exact()` for a whole process and its children, with no import. It is off by default.

    $ TORCH_DIVV3_EXACT=1 python -c "import torch; print(int(torch.tensor(16777222.0) // 3))"
    5592407

`TORCH_DIVV3_ACCELERATE`
    Turns on `accelerate()` likewise. It is off by default.

    $ TORCH_DIVV3_ACCELERATE=1 python -c "import torch; print(int(torch.arange(9999).max() // 7))"
    1428

`TORCH_DIVV3_TRITON`
    Whether our Triton kernels serve a device's calls. Unset, they serve an NPU wherever
    triton-ascend is installed. `0` keeps them out. `1` also has them serve CUDA, with any Triton.
    The values are the same either way.

    $ TORCH_DIVV3_TRITON=0 python -m torch_divv3
    Every check passed.

`TORCH_DIVV3_FUSE`
    Whether Inductor fuses our arithmetic into its own loops. It is on by default. With `0` we
    change nothing in Inductor, and compiled code calls our kernels.

    $ TORCH_DIVV3_FUSE=0 python -c "import torch, torch_divv3 as d; print(torch.compile(
    > lambda x: d.remainder(x, 3))(torch.tensor([7, -7])))"
    tensor([1, 2])

`TORCH_DIVV3_HUGE_PAGES`
    Whether we ask Linux for huge pages for a new result of 4 MiB or more, which spares most of its
    page faults. It is on by default.

    $ TORCH_DIVV3_HUGE_PAGES=0 python -m torch_divv3
    Every check passed.

`ATEN_CPU_CAPABILITY`
    This is PyTorch's own, and is not on or off. `avx2` or `default` limits our instruction set too.

    $ ATEN_CPU_CAPABILITY=default python -c "import torch_divv3 as d; print(d.cpu_capability())"
    scalar
"""

import os
import warnings

_ON, _OFF = ("1", "true", "on", "yes"), ("0", "false", "off", "no")


def is_on(name: str, default: bool = False) -> bool:
    """A value that means nothing gives a warning, and the default."""
    found = setting(name, f"stays {'on' if default else 'off'}")
    return default if found is None else found


def setting(name: str, otherwise: str = "is ignored") -> bool | None:
    """None if the variable is unset, or means nothing."""
    value = os.environ.get(name, "").strip()
    if value.lower() in _ON + _OFF:
        return value.lower() in _ON
    if value:
        warnings.warn(
            f"{name} is {value!r}, so it {otherwise}. "
            f"Set it to one of {', '.join(_ON)}, or {', '.join(_OFF)}.",
            stacklevel=2,
        )
    return None
