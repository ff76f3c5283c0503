"""Finds each token's slot in a paged KV cache with one Triton kernel.

It needs an NPU with triton-ascend or a GPU with Triton. With TRITON_INTERPRET=1 it runs on a CPU.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

import torch_divv3.triton as exact

TILE = 1024


@triton.jit(do_not_specialize=["count"])
def slot_kernel(
    positions: tl.tensor,
    requests: tl.tensor,
    block_table: tl.tensor,
    slots: tl.tensor,
    count: tl.int32,
    table_stride: tl.int32,
    block_size: tl.int32,
    TILE: tl.constexpr,
) -> None:
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    inside = at < count
    block, offset = exact.divmod(tl.load(positions + at, inside, 0), block_size)
    request = tl.load(requests + at, inside, 0)
    physical_block = tl.load(block_table + request * table_stride + block, inside, 0)
    tl.store(slots + at, physical_block * block_size + offset, inside)


def slot_mapping(
    positions: Tensor, requests: Tensor, block_table: Tensor, block_size: int
) -> Tensor:
    """Token i is at positions[i] of requests[i]. A row of the table lists a request's blocks."""
    positions, requests, block_table = (t.contiguous() for t in (positions, requests, block_table))
    slots, count = torch.empty_like(positions), positions.numel()
    slot_kernel[(triton.cdiv(count, TILE),)](
        positions, requests, block_table, slots, count, block_table.stride(0), block_size, TILE
    )
    return slots


def main() -> None:
    device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    block_table = torch.tensor([[7, 2, 5], [4, 0, 9]], dtype=torch.int32).to(device)
    requests = torch.tensor([0, 0, 0, 1, 1], dtype=torch.int32).to(device)
    positions = torch.tensor([0, 383, 384, 5, 1000], dtype=torch.int32).to(device)
    print("Slots:", slot_mapping(positions, requests, block_table, 384).tolist())


if __name__ == "__main__":
    main()
