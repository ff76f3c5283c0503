"""Plain PyTorch programs. As a script, this checks that each gives the CPU's results on the NPU."""

import os

import torch
import torch.nn.functional as F
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(11, 8)
        self.norm = nn.LayerNorm(8)
        self.attention = nn.Linear(8, 24)
        self.head = nn.Linear(8, 5)

    def forward(self, ids):
        x = self.embedding(ids % 11) + torch.arange(8, device=ids.device) / 8
        query, key, value = self.attention(self.norm(x)).unsqueeze(1).chunk(3, dim=-1)
        x = x + F.scaled_dot_product_attention(query, key, value, is_causal=True).squeeze(1)
        return self.head(F.gelu(x)).mean(1)


def factories(device):
    return [
        torch.arange(2, 20, 3, device=device),
        torch.linspace(0, 1, 5, device=device),
        torch.eye(3, device=device),
        torch.arange(4, out=torch.empty(0, dtype=torch.int64, device=device)),
    ]


def random_numbers(device):
    x = torch.randn(4, 8, device=device, requires_grad=True)
    dropped = F.dropout(x, 0.5)
    drawn = torch.randint(100, (9,), device=device), torch.randperm(7, device=device)
    return x, dropped, torch.autograd.grad(dropped.sum(), x), drawn


def indexing(device):
    x, rows = torch.randn(4, 6).to(device), torch.tensor([3, 0]).to(device)
    columns = torch.randint(6, (4, 1)).to(device)
    read = x[rows], x[:, [1, 4]], x[x > 0], x.t()[1:, rows], x.gather(1, columns), x.nonzero()
    x[rows, 1:3] = 5.0
    x[x < -1] = 0
    x[1].index_put_((rows,), x[2, :2], accumulate=True)
    x[:, ::2].index_copy_(0, rows, torch.ones(2, 3, device=device))
    return read, x, x.scatter(1, columns, 7.0), x.scatter_add(1, columns, x)


def elementwise(device):
    x, y = torch.randint(-99, 99, (2, 3, 5)).to(device)
    bits = x ^ y, x | 3, x & y, x >> 2, ~x
    masks = x < y, x <= 3, x >= y, (x == y).any(), torch.where(x > y, x, 0)
    joined = torch.cat([x, y.t().t()]), torch.stack([x, y], dim=1)
    in_place = x.clone().mul_(3).sub_(y).clamp_(min=0)
    return bits, masks, joined, in_place, x.abs(), x.float().mean(0), x.max(1), x.sort()


def outputs_of_another_size(device):
    x = torch.randn(3, 4).to(device)
    outs = [torch.empty(size, device=device) for size in (0, 20, (3, 8))]
    torch.abs(x, out=outs[0])
    torch.exp(x.t(), out=outs[1].resize_(0))
    torch.sin(x, out=outs[2].zero_()[:, ::2])
    return outs


def questions(device):
    x = torch.randn(5).to(device)
    torch.testing.assert_close(x, x + 1e-7)
    assert str(x).startswith(str(x.cpu())[:-1])
    return torch.equal(x, x), torch.equal(x, -x), torch.allclose(x, x + 1e-9), x.argmax().item()


def layers(device):
    x, labels = torch.randn(4, 6).to(device).requires_grad_(), torch.tensor([0, 5, 2, 2]).to(device)
    bag = nn.EmbeddingBag(6, 3).to(device)
    convolution = nn.Sequential(nn.Conv1d(2, 2, 3), nn.BatchNorm1d(2), nn.ReLU()).to(device)
    results = [
        (x @ x.t()).softmax(-1),
        x.gather(1, labels[:, None]),
        bag(labels, torch.tensor([0, 1]).to(device)),
        convolution(x.view(2, 2, 6)),
        F.cross_entropy(x, labels),
        F.mse_loss(x[0], x[1]),
        F.l1_loss(x[0], x[1]),
        F.binary_cross_entropy_with_logits(x, F.one_hot(labels).float()),
    ]
    sum(result.square().sum() for result in results).backward()
    return results, x.grad, bag.weight.grad, convolution[1].running_mean


def training(device):
    ids, labels = torch.randint(1000, (3, 4)).to(device), torch.tensor([0, 4, 2]).to(device)
    model = Model().to(device)
    # Without a large eps, Adam magnifies the rounding errors in a gradient that should be zero.
    adam = torch.optim.Adam(model.parameters(), eps=1e-3)
    for optimizer in [torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9), adam] * 2:
        optimizer.zero_grad()
        F.cross_entropy(model(ids), labels).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return list(model.parameters())


def gradient_check(device):
    x, y = ((torch.rand(3, dtype=torch.float64) + 1).to(device).requires_grad_() for _ in range(2))
    return torch.autograd.gradcheck(lambda x, y: (x / y).sin() @ x, (x, y))


@torch.no_grad()
def captured_graph(device):
    model, batches = Model().to(device), torch.randint(1000, (3, 2, 4)).to(device)
    if device == "cpu" or os.environ.get("TASK_QUEUE_ENABLE") == "2":  # nothing can capture then
        return [model(ids) for ids in batches]
    ids, graph, results = torch.empty_like(batches[0]), torch.npu.NPUGraph(), []
    with torch.npu.graph(graph):
        scores = model(ids)
    for batch in batches:
        ids.copy_(batch)
        graph.replay()
        results.append(scores.clone())
    return results


PROGRAMS = [
    factories,
    random_numbers,
    indexing,
    elementwise,
    outputs_of_another_size,
    questions,
    layers,
    training,
    gradient_check,
    captured_graph,
]


def check(program):
    torch.manual_seed(0)
    expected = program("cpu")
    torch.manual_seed(0)
    torch.testing.assert_close(program("npu"), expected, check_device=False)


if __name__ == "__main__":
    for program in PROGRAMS:
        check(program)
        print(program.__name__)
