"""What some releases of PyTorch lack. docs/install.md lists what users would notice."""

import pytest
import torch

_SINCE = {
    "integers beyond int64": "2.8",
    "dynamic integers in export": "2.8",
    "caching of our functions": "2.8",
    "item() under Dynamo": "2.8",
    "the text of an exception under Dynamo": "2.8",
    "bfloat16 inputs of ONNX programs": "2.8",
    "gloo's averages and maxima": "2.8",
    "item() in AOTInductor": "2.10",
    "the cause of a refused recompilation": "2.10",
    "subclasses as inputs of export": "2.10",
    "out= of DTensor": "2.10",
    "an error for a zero divisor under Inductor": "2.13",
    "complex operands of cond under Inductor": "2.10",
    "custom operators in a branch under the C++ wrapper": "2.13",
    "templates on several threads": "2.10",
    "saving a compiled function": "2.10",
    "the released exported program": "2.13",
}


def has(feature):
    if feature == "TorchScript":
        return hasattr(torch.jit, "script")
    return torch.__version__ >= _SINCE[feature]


needs_torchscript = pytest.mark.skipif(not has("TorchScript"), reason="this PyTorch has none")


def can_be_passed(number):
    """To an operator in torch.ops, or in a compiled program."""
    return not isinstance(number, int) or -(2**63) <= number < 2**63 or has("integers beyond int64")
