"""Functions of public libraries and a whole pipeline, unchanged, with and without accelerate()."""

import random
from collections.abc import Callable, Iterator
from functools import partial

import torch

from benchmarks.timing import Call, Case
from torch_divv3 import accelerate


def quantiser_codes() -> Call:
    from vector_quantize_pytorch import FSQ

    return partial(FSQ([8, 5, 5, 5]).indices_to_codes, torch.randint(1000, (64, 4096)))


def voxel_coordinates() -> Call:
    from monai.transforms.utils_pytorch_numpy_unification import unravel_index

    shape = torch.Size((160, 192, 128))
    return partial(unravel_index, torch.randint(shape.numel(), (2**18,)), shape)


def colour_conversion() -> Call:
    from kornia.color import hls_to_rgb

    return partial(hls_to_rgb, torch.rand(4, 3, 224, 224))


def negative_edges() -> Call:
    from torch_geometric.utils import negative_sampling

    return _seeded(partial(negative_sampling, torch.randint(20_000, (2, 100_000)), 20_000))


def augmentation() -> Call:
    from kornia import augmentation as steps

    pipeline = steps.AugmentationSequential(
        steps.RandomResizedCrop((224, 224)),
        steps.RandomHorizontalFlip(),
        steps.ColorJiggle(0.4, 0.4, 0.4, 0.1),
        steps.Normalize(mean=0.45, std=0.25),
    )
    images = torch.randint(256, (8, 3, 256, 256), dtype=torch.uint8)
    return _seeded(lambda: pipeline(images / 255))


def training_step() -> Call:
    layer, batch = torch.nn.TransformerEncoderLayer(128, 4, 256), torch.randn(32, 16, 128)
    optimiser = torch.optim.Adam(layer.parameters())

    def step() -> tuple[()]:
        optimiser.zero_grad()
        layer(batch).square().mean().backward()
        optimiser.step()
        return ()  # nothing to compare, as each step has other weights

    return step


CALLS: dict[str, Callable[[], Call]] = {
    "vector-quantize-pytorch FSQ.indices_to_codes": quantiser_codes,
    "MONAI unravel_index": voxel_coordinates,
    "kornia hls_to_rgb": colour_conversion,
    "PyG negative_sampling": negative_edges,
    "kornia augmentation pipeline": augmentation,
    "transformer training step": training_step,
}


def cases(device: torch.device) -> Iterator[Case]:
    for name, prepare in CALLS.items() if device.type == "cpu" else ():
        plain = prepare()
        yield Case(name, 0, accelerate(plain), {"torch": plain}, {"torch": 1 / 1.1})


def _seeded(call: Call) -> Call:
    def run() -> object:
        random.seed(0)
        torch.default_generator.manual_seed(0)
        return call()

    return run
