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

from torch_divv3._decompositions import as_written
from torch_divv3._inductor import codegen
from torch_divv3._table.operands import is_integer, own_dtype
from torch_divv3._table.operators import Operator
from torch_divv3._table.rules import describe, plan
from torch_divv3._torch_private import FakeTensorMode


def lower(operator: Operator, x: Any, y: Any, mode: int) -> list[Any]:
    """Only our own C++ can raise for a zero divisor. The decomposition serves everything else."""
    kind, dtype, working_dtype, by_magnitudes, checks_range, known_answer = plan(
        operator, _described(x), _described(y), mode
    )
    device: Any = next(value.get_device() for value in (x, y) if isinstance(value, TensorBox))
    if known_answer is not None:
        full = lowerings[torch.ops.aten.full.default]
        return [full(x.get_size(), known_answer, dtype=torch.bool, device=device)]
    operands = [
        _as_tensor(value, None if by_magnitudes else working_dtype, device) for value in (x, y)
    ]
    if device.type == "cpu" and is_integer(dtype) and kind.divides and not by_magnitudes:
        is_dividend_wide = not isinstance(x, TensorBox) or (
            x.get_dtype() != dtype and not x.get_size()
        )

        def divide(name: str, *pair: Any) -> Any:
            value = codegen.divide(name, working_dtype, *pair)
            if working_dtype == dtype:
                return value
            return codegen.wrapped(
                value, pair[0 if is_dividend_wide else 1], working_dtype, dtype, checks_range
            )

        return [
            to_dtype(make_pointwise(partial(divide, name))(*broadcast_tensors(*operands)), dtype)
            for name in codegen.single_outputs(kind.name)
        ]
    # The graph's fake mode may hold pending sizes, and its context lets a switch trace us again.
    with FakeTensorMode(), tracing(None), V.set_aot_compilation(False):
        examples = [torch.empty((), dtype=each.get_dtype(), device=device) for each in operands]
        decomposition = fwd_only(
            lambda x, y: as_written.divide(x, y, kind.name, dtype, by_magnitudes), examples
        )
    results = PointwiseSubgraphLowering(decomposition, V.graph)
    results.run(*operands)
    return list(results.graph_outputs or ())


def _as_tensor(value: Any, dtype: torch.dtype | None, device: torch.device) -> Any:
    """Without a dtype, it keeps its own."""
    if isinstance(value, TensorBox):
        return to_dtype(value, dtype or value.get_dtype())
    example = _described(value)
    dtype = dtype or own_dtype(example(1) if isinstance(example, type) else example)
    return lowerings[torch.ops.aten.scalar_tensor.default](value, dtype=dtype, device=device)


def _described(value: Any) -> Any:
    if isinstance(value, TensorBox):
        return describe(value.get_dtype(), value.get_size())
    return value if isinstance(value, int | float | complex) else int if value.is_integer else float
