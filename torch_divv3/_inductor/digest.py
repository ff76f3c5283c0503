"""Names this build in the keys of the compiler's disk caches, which would outlive an upgrade."""

import contextlib
import functools
import hashlib
from pathlib import Path

import torch

from torch_divv3._inductor.headers import fused_header


@functools.cache
def build_digest() -> str:
    """Covers the native library too, since compiled graphs hold its derivatives and strides."""
    # Inductor's own keys leave the instruction set out, and its vector width with it.
    digest = hashlib.sha256(torch.backends.cpu.get_cpu_capability().encode())
    for path in sorted(Path(__file__).parent.parent.rglob("*")):
        if path.suffix in (".py", ".so"):
            digest.update(path.read_bytes())
    with contextlib.suppress(OSError):  # then nothing is fused from it
        digest.update(fused_header().encode())
    return digest.hexdigest()
