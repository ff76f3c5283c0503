"""A mistake for `python -m torch_divv3 --check` to find: it picks the wrong row for one id in six.

A quotient embedding shares each row of a table among four ids. `/` gives a float32, which holds
integers only up to 2^24. Write `ids // 4`.
"""

import torch


def rows_of(ids: torch.Tensor) -> torch.Tensor:
    return (ids / 4).long()


if __name__ == "__main__":
    ids = torch.randint(40_000_000, (8192,), generator=torch.Generator().manual_seed(0))
    print(f"The first rows: {rows_of(ids)[:3].tolist()}")
