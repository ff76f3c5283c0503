"""Our operators where Inductor allows no call, as in FlexAttention's functions: their formulas."""

from typing import Any

import torch
from torch._guards import compile_context
from torch._inductor.ir import TensorBox
from torch._inductor.lowering import lowerings, to_dtype
from torch._inductor.pattern_matcher import fwd_only
from torch._inductor.subgraph_lowering import PointwiseSubgraphLowering
from torch._inductor.virtualized import V

from torch_divv3._dispatch.operands import one_of
from torch_divv3._dispatch.rules import describe, plan_for
from torch_divv3._dispatch.table import Operator
from torch_divv3._torch_private import FakeTensorMode


def lower(
    operator: Operator, values: tuple[Any, Any], mode: int, are_held: tuple[bool, ...]
) -> list[Any]:
    *dtypes, known_answer = plan_for(operator.name, mode, *map(_described, values, are_held))
    device = next(value.get_device() for value in values if isinstance(value, TensorBox))
    if known_answer is not None:
        full = lowerings[torch.ops.aten.full.default]
        return [full(values[0].get_size(), known_answer, dtype=torch.bool, device=device)]
    scalar_tensor = lowerings[torch.ops.aten.scalar_tensor.default]
    operands = [
        to_dtype(value, dtype)
        if isinstance(value, TensorBox)
        else scalar_tensor(value, dtype=dtype, device=device)
        for value, dtype in zip(values, dtypes, strict=True)
    ]
    # The graph's fake mode may hold pending sizes, and its context lets exact() trace us again.
    with FakeTensorMode(), compile_context(None):
        examples = [torch.empty((), dtype=dtype, device=device) for dtype in dtypes]
        formula = fwd_only(operator.modes[mode].formula, examples)
    results = PointwiseSubgraphLowering(formula, V.graph)
    results.run(*operands)
    return list(results.graph_outputs or ())


def _described(value: Any, is_held: bool) -> Any:
    if not isinstance(value, TensorBox):
        return value if isinstance(value, int | float | complex) else 1 if value.is_integer else 1.0
    return one_of(value.get_dtype()) if is_held else describe(value.get_dtype(), value.get_size())
