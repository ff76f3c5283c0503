"""All of tests/support/tracers.py."""

import torch
import tracers
from samples import each
from torch._dynamo.utils import counters

# Fused integers, fused floats, and a dtype for which Inductor calls our kernel.
DTYPES = [torch.int64, torch.float32, torch.bfloat16]


@each("dtype", DTYPES)
@each("tracer", [tracer for tracer in tracers.LACKS if tracer != "inductor"])
def test_eagers_bits(tracer, dtype, tmp_path):
    tracers.check(tracer, dtype, tmp_path)


@each("dtype", DTYPES)
def test_inductor_with_cold_and_warm_caches(dtype, tmp_path):
    tracers.check("inductor", dtype, tmp_path)
    hits = counters["inductor"]["fxgraph_cache_hit"]
    tracers.check("inductor", dtype, tmp_path, first_turn=1)
    assert counters["inductor"]["fxgraph_cache_hit"] > hits
