"""Fast and exact division for PyTorch. Importing it registers ``torch.ops.cann.*``."""

from torch_divv3 import _torch_version  # noqa: F401  (checks before the library loads)

# isort: split
from torch_divv3 import _compile, _formula, _npu  # noqa: F401
from torch_divv3._accelerate import accelerate
from torch_divv3._drop_in import div, floor_divide
from torch_divv3._operators import Mode, cpu_capability, div_v3, greater, real_div, reshape

__all__ = [
    "Mode",
    "accelerate",
    "cpu_capability",
    "div",
    "div_v3",
    "floor_divide",
    "greater",
    "real_div",
    "reshape",
]
