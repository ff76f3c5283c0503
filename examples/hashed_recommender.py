"""Trains a recommender with hashed embeddings, in plain PyTorch, on the CPU and on an NPU.

Its int32 ids exceed 2^24, so a 910B looks up wrong rows unless TORCH_DIVV3_EXACT=1 is set.
An argument names a back end for torch.compile, such as aot_eager.
"""

import sys

import torch
from torch import Tensor, nn

ITEMS, BUCKETS, ROWS, WIDTH = 2_000_000_000, 1009, 50_000, 8


class Recommender(nn.Module):
    """A user has a hash bucket. An item has two rows: a quotient's and a remainder's."""

    def __init__(self) -> None:
        super().__init__()
        self.users = nn.Embedding(BUCKETS, WIDTH)
        self.quotients = nn.Embedding(ITEMS // ROWS + 1, WIDTH)
        self.remainders = nn.Embedding(ROWS, WIDTH)

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        # Without the clamps, a wrong index would stop the device instead.
        buckets, remainders = (
            (users % BUCKETS).clamp(0, BUCKETS - 1),
            (items % ROWS).clamp(0, ROWS - 1),
        )
        item = self.quotients(items // ROWS) * self.remainders(remainders)
        return (self.users(buckets) * item).sum(-1)


def run(device: str, backend: str | None = None) -> Tensor:
    """The scores after a few steps."""
    torch.manual_seed(0)
    model = Recommender().to(device)
    users, items = (torch.randint(ITEMS, (1024,), dtype=torch.int32).to(device) for _ in range(2))
    clicks = torch.randint(2, (1024,)).float().to(device)
    score = torch.compile(model, backend=backend) if backend else model
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    for _ in range(2):
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(score(users, items), clicks).backward()
        optimizer.step()
    return score(users, items).detach().cpu()


if __name__ == "__main__":
    differs = ~torch.isclose(run("npu", *sys.argv[1:]), run("cpu"), atol=1e-4)
    print(f"{differs.sum()} of {differs.numel()} scores differ from the CPU's")
