"""PyTorch's 28 overloads of division, and the call of ours that each must equal under exact()."""

from functools import partial

import torch

import torch_divv3

NAMES = [
    *(f"div.{name}" for name in ("Tensor", "Scalar", "out")),
    *(f"div.{name}_mode" for name in ("Tensor", "Scalar", "out")),
    *(f"div_.{name}{mode}" for name in ("Tensor", "Scalar") for mode in ("", "_mode")),
    *(f"floor_divide{name}" for name in (".default", ".Scalar", ".out", "_.Tensor", "_.Scalar")),
    *(
        f"{function}{name}"
        for function in ("remainder", "fmod")
        for name in (".Tensor", ".Scalar", ".Tensor_out", ".Scalar_out", "_.Tensor", "_.Scalar")
    ),
    "remainder.Scalar_Tensor",
]
assert len(NAMES) == 28
ROUNDING = [name for name in NAMES if not name.startswith("div") or name.endswith("mode")]


def calls_of(name, x, y, number):
    """Gives pairs of functions without arguments: PyTorch's overload, and ours on the CPU."""
    function, _, overload = name.partition(".")
    theirs = getattr(getattr(torch.ops.aten, function), overload)
    if overload == "Scalar_Tensor":
        x = number
    elif "Scalar" in overload:
        y = number
    on_cpu = [n.cpu() if torch.is_tensor(n) else n for n in (x, y)]
    for mode in ("trunc", "floor") if "mode" in overload else (None,):
        keywords = {"rounding_mode": mode} if mode else {}
        ours = partial(getattr(torch_divv3, function.rstrip("_")), *on_cpu, **keywords)
        if "out" in overload:
            keywords["out"] = torch.empty(0, dtype=ours().dtype, device=x.device)
        yield partial(theirs, x.clone() if function.endswith("_") else x, y, **keywords), ours


def opinfo_calls(dtype, device):
    """For each of PyTorch's own samples: its function, ours, and their arguments."""
    from torch.testing._internal.common_methods_invocations import op_db

    for info in op_db:
        if info.name in ("div", "floor_divide", "remainder", "fmod"):
            for sample in info.sample_inputs("cpu", dtype):
                operands = [
                    n.to(device) if torch.is_tensor(n) else n for n in (sample.input, *sample.args)
                ]
                yield info.op, getattr(torch_divv3, info.name), operands, sample.kwargs
