"""Where PyTorch uses SVE, it rounds 16-bit floats at other steps, so accelerate() hands them on."""

import pytest
import torch

USES_SVE = torch.backends.cpu.get_cpu_capability().startswith("SVE")
takes_16_bit_floats = pytest.mark.skipif(USES_SVE, reason="accelerate() hands them on with SVE")


def is_taken(dtype):
    return not (USES_SVE and dtype in (torch.float16, torch.bfloat16))
