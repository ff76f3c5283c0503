"""Our operators where Inductor allows no fallback, as in FlexAttention's functions."""

from functools import partial
from typing import Any

import torch
from torch._guards import tracing
from torch._inductor.ir import TensorBox
from torch._inductor.lowering import broadcast_tensors, lowerings, make_pointwise, to_dtype
from torch._inductor.pattern_matcher import fwd_only
from torch._inductor.subgraph_lowering import PointwiseSubgraphLowering
from torch._inductor.virtualized import V

from torch_divv3._decompositions.arithmetic import DECOMPOSITIONS
from torch_divv3._inductor import codegen
from torch_divv3._table.operands import is_integer
from torch_divv3._table.operators import Operator
from torch_divv3._table.rules import describe, plan
from torch_divv3._torch_private import FakeTensorMode


def lower(operator: Operator, x: Any, y: Any, mode: int) -> list[Any]:
    """Only our own C++ can raise for a zero divisor. The decomposition serves everything else."""
    dtype, other_dtype, known_answer = plan(operator, _described(x), _described(y), mode)
    device: Any = next(value.get_device() for value in (x, y) if isinstance(value, TensorBox))
    if known_answer is not None:
        full = lowerings[torch.ops.aten.full.default]
        return [full(x.get_size(), known_answer, dtype=torch.bool, device=device)]
    scalar_tensor = lowerings[torch.ops.aten.scalar_tensor.default]
    operands = [
        to_dtype(value, wanted)
        if isinstance(value, TensorBox)
        else scalar_tensor(value, dtype=wanted, device=device)
        for value, wanted in ((x, dtype), (y, other_dtype))
    ]
    kind = operator.modes[mode]
    if device.type == "cpu" and is_integer(dtype) and kind.divides:
        return [
            make_pointwise(partial(codegen.divide, name, dtype))(*broadcast_tensors(*operands))
            for name in codegen.single_outputs(kind.name)
        ]
    # The graph's fake mode may hold pending sizes, and its context lets exact() trace us again.
    with FakeTensorMode(), tracing(None), V.set_aot_compilation(False):
        examples = [torch.empty((), dtype=each, device=device) for each in (dtype, other_dtype)]
        decomposition = fwd_only(DECOMPOSITIONS[kind.name], examples)
    results = PointwiseSubgraphLowering(decomposition, V.graph)
    results.run(*operands)
    return list(results.graph_outputs or ())


def _described(value: Any) -> Any:
    if isinstance(value, TensorBox):
        return describe(value.get_dtype(), value.get_size())
    return value if isinstance(value, int | float | complex) else 1 if value.is_integer else 1.0
