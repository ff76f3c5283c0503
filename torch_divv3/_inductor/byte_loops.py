"""Whole vectors for a loop that divides bytes. Inductor gives every loop the lanes of float32."""

from typing import Any

import torch
from torch._inductor.codegen.cpp_utils import _get_dtype_from_loopbodies, _get_loop_body

from torch_divv3._inductor.codegen import OPERATION
from torch_divv3._torch_private import warning_if_it_fails

# These work lane by lane on one vector, however many of its lanes are filled.
_PLAIN_OPERATIONS = {
    *("load", "store", "constant", "add", "sub", "mul", "neg", "minimum", "maximum"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", OPERATION),
}
_SHORTEST_ROW_IN_VECTORS = 4  # or the tail would take much of it


def widened(tiling: tuple[Any, ...], functions: Any, sizes: Any) -> tuple[Any, ...]:
    """Takes and gives what TilingSelect.select_tiling does: the lanes, and the loop they are of."""
    lanes, loops, *rest = tiling
    with warning_if_it_fails("divides bytes slowly in compiled code"):
        if len(loops) == 1 and _only_divides_bytes(functions) and not any(n[1] for n in sizes):
            row, byte_lanes = sizes[0][0][loops[0]], 4 * lanes[0]
            if not row.is_number or row >= _SHORTEST_ROW_IN_VECTORS * byte_lanes:
                return [byte_lanes], loops, *rest
    return tiling


def _only_divides_bytes(functions: Any) -> bool:
    bodies = _get_loop_body(functions)
    nodes = (node for body in bodies for node in body.root_block.graph.nodes)
    operations = {node.target for node in nodes if node.op == "call_method"}
    return (
        OPERATION in operations
        and operations <= _PLAIN_OPERATIONS
        and not any(body.subblocks for body in bodies)
        and set(_get_dtype_from_loopbodies(bodies)) in ({torch.uint8}, {torch.int8})
    )
