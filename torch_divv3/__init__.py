"""Fast and exact division for PyTorch.

`exact` corrects the ``//``, ``%`` and ``/`` that you already have, and `accelerate` speeds them up.
`div`, `floor_divide`, `remainder`, `fmod`, `divmod`, `div_no_nan` and `unravel_index` follow
PyTorch's rules. `div_v3`, `real_div`, `greater` and `reshape` follow CANN's, and are also
``torch.ops.cann.*``.
"""

from torch_divv3._profiler import command as _command

_command.run_before_torch_is_imported()

# ruff: noqa: E402
from torch_divv3._loading import library as _library  # noqa: F401  (checks before the library loads)

# isort: split
from torch_divv3 import _C, _accelerate, _environment
from torch_divv3._accelerate import accelerate, exact
from torch_divv3._decompositions import kernels as _kernels  # noqa: F401
from torch_divv3._drop_in import div, div_no_nan, floor_divide, fmod, remainder, unravel_index
from torch_divv3._drop_in import divmod as divmod  # not in __all__, where it would hide Python's
from torch_divv3._loading import npu as _npu  # noqa: F401
from torch_divv3._operators import Mode, cpu_capability, div_v3, greater, real_div, reshape
from torch_divv3._tracing import npu_inductor as _npu_inductor
from torch_divv3._tracing.compile import keep_opaque as _keep_opaque
from torch_divv3._triton import switch as _triton_switch

__version__ = "0.5.0"

__all__ = [
    "Mode",
    "accelerate",
    "cpu_capability",
    "div",
    "div_no_nan",
    "div_v3",
    "exact",
    "floor_divide",
    "fmod",
    "greater",
    "real_div",
    "remainder",
    "reshape",
    "unravel_index",
]

_keep_opaque(div, floor_divide, remainder, fmod, divmod, div_no_nan, unravel_index)
_keep_opaque(div_v3, real_div, greater, reshape)
_npu_inductor.protect_operands()
_C.ask_for_huge_pages(_environment.is_on("TORCH_DIVV3_HUGE_PAGES", default=True))
_triton_switch.follow_the_environment()
# These come last, so that an import that fails changes nothing.
_accelerate.follow_the_environment()
_command.record_if_asked()
