"""Fills a paged KV cache and attends to it, in plain PyTorch, on the CPU and on an NPU.

Its int32 slots exceed 2^24, so a 910B stores some tokens in wrong rows unless TORCH_DIVV3_EXACT=1
is set. An argument names a back end for torch.compile, such as aot_eager.
"""

import sys

import torch
from torch import Tensor

BLOCKS, BLOCK_SIZE, HEADS, WIDTH = 132_000, 128, 2, 1
REQUESTS, BLOCKS_PER_REQUEST = 4, 2


def rows_of(slots: Tensor) -> Tensor:
    """For each token and head, its row in a cache of [block, head, offset, key or value, width]."""
    blocks, offsets = slots // BLOCK_SIZE, slots % BLOCK_SIZE
    heads = torch.arange(HEADS, device=slots.device)
    return (blocks[:, None] * HEADS + heads) * BLOCK_SIZE + offsets[:, None]


def attend(cache: Tensor, block_table: Tensor, queries: Tensor) -> Tensor:
    keys, values = cache[block_table].transpose(1, 2).flatten(2, 3).float().unbind(-2)
    return torch.nn.functional.scaled_dot_product_attention(queries, keys, values)


def run(device: str, backend: str | None = None) -> Tensor:
    """One decoding step, with requests in the last blocks of the pool."""
    torch.manual_seed(0)
    cache = torch.zeros(BLOCKS, HEADS, BLOCK_SIZE, 2, WIDTH, dtype=torch.float16).to(device)
    block_table = (
        BLOCKS - 1 - torch.randperm(500)[: REQUESTS * BLOCKS_PER_REQUEST].view(REQUESTS, -1)
    )
    slots = (block_table[..., None] * BLOCK_SIZE + torch.arange(BLOCK_SIZE)).flatten().int()
    keys_and_values = torch.randn(len(slots), HEADS, 2, WIDTH).half()
    queries = torch.randn(REQUESTS, HEADS, 1, WIDTH)
    locate = torch.compile(rows_of, backend=backend) if backend else rows_of
    cache.view(-1, 2, WIDTH)[locate(slots.to(device))] = keys_and_values.to(device)
    return attend(cache, block_table.to(device), queries.to(device)).cpu()


if __name__ == "__main__":
    differs = ~torch.isclose(run("npu", *sys.argv[1:]), run("cpu"), atol=1e-5)
    print(f"{differs.sum()} of {differs.numel()} outputs differ from the CPU's")
