"""Functions of public libraries, unchanged, under accelerate(), Inductor and both."""

import random
from collections.abc import Callable, Iterator
from functools import partial

import torch

from benchmarks.timing import Call, Case
from torch_divv3 import accelerate


def hypervector_similarity() -> Call:
    import torchhd

    queries, classes = (torchhd.random(n, 10_000, vsa="MCR", block_size=1000) for n in (8, 26))
    return partial(torchhd.cosine_similarity, queries, classes)


def hypervector_binding() -> Call:
    import torchhd

    return partial(
        torchhd.bind, *(torchhd.random(64, 10_000, vsa="MCR", block_size=1000) for _ in "ab")
    )


def byte_hashes() -> Call:
    from transformers.models.blt.modeling_blt import byte_group_hash_function

    return partial(byte_group_hash_function, torch.randint(256, (32, 8192)), 3, max_hash=500_002)


def character_hashes() -> Call:
    from transformers.models.canine.modeling_canine import CanineEmbeddings

    return partial(
        CanineEmbeddings._hash_bucket_tensors, None, torch.randint(2**16, (64, 2048)), 8, 16384
    )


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


def colour_from_hsv() -> Call:
    from kornia.color import hsv_to_rgb

    return partial(hsv_to_rgb, torch.rand(4, 3, 224, 224))


def hue_shift() -> Call:
    from kornia.enhance import adjust_hue

    return partial(adjust_hue, torch.rand(4, 3, 224, 224), 0.3)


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
    "torchhd cosine_similarity": hypervector_similarity,
    "torchhd bind": hypervector_binding,
    "transformers byte_group_hash_function": byte_hashes,
    "transformers CANINE hash buckets": character_hashes,
    "vector-quantize-pytorch FSQ.indices_to_codes": quantiser_codes,
    "MONAI unravel_index": voxel_coordinates,
    "kornia hls_to_rgb": colour_conversion,
    "kornia hsv_to_rgb": colour_from_hsv,
    "kornia adjust_hue": hue_shift,
    "PyG negative_sampling": negative_edges,
    "kornia augmentation pipeline": augmentation,
    "transformer training step": training_step,
}


# They draw random numbers, which compiled code draws differently.
NOT_COMPILED = (
    "PyG negative_sampling",
    "kornia augmentation pipeline",
    "transformer training step",
)


def cases(device: torch.device) -> Iterator[Case]:
    for name, prepare in CALLS.items() if device.type == "cpu" else ():
        plain = prepare()
        ways = {"accelerate()": accelerate(plain)}
        if name not in NOT_COMPILED:
            torch.compiler.reset()
            ways["Inductor"] = torch.compile(plain)  # it keeps a graph for each state of the switch
            ways["both"] = accelerate(ways["Inductor"])
        targets = {"accelerate()": 1 / 1.1, "both": 5}
        yield Case(name, 0, plain, ways, targets, rtol=1e-5, atol=1e-5, shows_gains=True)


def _seeded(call: Call) -> Call:
    def run() -> object:
        random.seed(0)
        torch.default_generator.manual_seed(0)
        return call()

    return run
