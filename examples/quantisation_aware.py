"""Trains a small network with 4-bit weights and activations, and its twin in torch's operators.

python examples/quantisation_aware.py [--compile]
"""

import argparse
from collections.abc import Callable

import torch
from torch import Tensor, nn

import torch_divv3
from torch_divv3 import Mode

LARGEST_LEVEL = 7.0
STEP_PER_PEAK = 0.8 / LARGEST_LEVEL  # clipping the top fifth of the range buys finer steps

Quantiser = Callable[[Tensor, Tensor], Tensor]


def quantise(x: Tensor, step: Tensor) -> Tensor:
    """Rounds x to a multiple of step. Gradients pass straight through the rounding."""
    scaled = torch_divv3.div_v3(x, step)
    level = torch_divv3.div_v3(x + step / 2, step, Mode.FLOOR)
    level = scaled + (level - scaled).detach()
    clipped = torch_divv3.greater(scaled.abs(), LARGEST_LEVEL)
    return torch.where(clipped, LARGEST_LEVEL * scaled.sign(), level) * step


def quantise_with_torch(x: Tensor, step: Tensor) -> Tensor:
    scaled = x / step
    level = torch.floor((x + step / 2) / step)
    level = scaled + (level - scaled).detach()
    clipped = scaled.abs() > LARGEST_LEVEL
    return torch.where(clipped, LARGEST_LEVEL * scaled.sign(), level) * step


class QuantisedLinear(nn.Linear):
    def __init__(self, inputs: int, outputs: int, quantiser: Quantiser) -> None:
        super().__init__(inputs, outputs)
        self.quantiser = quantiser

    def forward(self, x: Tensor) -> Tensor:
        # One step for the activations, and one for each row of weights.
        x = self.quantiser(x, STEP_PER_PEAK * x.detach().abs().amax())
        peaks = self.weight.detach().abs().amax(dim=1, keepdim=True)
        weight = self.quantiser(self.weight, STEP_PER_PEAK * peaks)
        return nn.functional.linear(x, weight, self.bias)


def train(quantiser: Quantiser, *, compiled: bool, steps: int = 60) -> list[float]:
    """Fits the labels of a random linear classifier, and returns the loss at each step."""
    torch.manual_seed(0)
    features = torch.randn(256, 16)
    labels = (features @ torch.randn(16, 4)).argmax(dim=1)
    model = nn.Sequential(
        QuantisedLinear(16, 32, quantiser), nn.ReLU(), QuantisedLinear(32, 4, quantiser)
    )
    if compiled:
        model.compile(fullgraph=True)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.8)
    losses = []
    for _ in range(steps):
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(model(features), labels)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def main() -> None:
    parser = argparse.ArgumentParser(description="Quantisation-aware training with torch_divv3.")
    parser.add_argument("--compile", action="store_true", help="train under torch.compile")
    compiled = parser.parse_args().compile
    ours = train(quantise, compiled=compiled)
    twin = train(quantise_with_torch, compiled=compiled)
    print("step  torch_divv3     torch")
    for step in (*range(0, len(ours), 10), len(ours) - 1):
        print(f"{step:4}  {ours[step]:11.6f}  {twin[step]:8.6f}")


if __name__ == "__main__":
    main()
