"""Every change that we make to PyTorch and torch_npu, and every private interface that we call.

A change goes through `patch`, which takes only what `PATCHES` lists. tests/package/test_patches.py
fails for any other private name in the package that `PRIVATE_INTERFACES` lacks, and for an entry
that nothing uses.
"""

import pkgutil
from collections.abc import Callable
from typing import Any, NamedTuple


class Patch(NamedTuple):
    when: str
    why: str
    retired_by: str  # the upstream change that would make it needless


_SWITCH = "from the first use of a switch"
_COMPILED = "once one of our operators is compiled"
_FUSED = "once Inductor meets one of our operators, unless TORCH_DIVV3_FUSE=0"
_NEW_OPERATION = "a way to register a C++ function as an operation of Inductor's loop bodies"

# By what each replaces or adds to, as "module:attribute".
PATCHES = {
    "torch:Tensor.__rdiv__.__wrapped__.__code__": Patch(
        "while exact() is on",
        "`3 / x` is a product with a reciprocal in Python, so no division reaches the dispatcher.",
        "__rdiv__ calling torch.div",
    ),
    "torch.compiler:config.__class__.cache_key_tag": Patch(
        _SWITCH,
        "The state of the switches must be in every cache key. The setting itself is per thread, "
        "and users overwrite it, so we add to it as it is read.",
        "a registry of functions whose results join every cache key",
    ),
    "torch._dynamo.package:CompilePackage.source_id_from_fn": Patch(
        _SWITCH,
        "The cache of caching_precompile leaves cache_key_tag out of its keys.",
        "that cache heeding cache_key_tag",
    ),
    "torch._dynamo.output_graph:OutputGraph.init_ambient_guards": Patch(
        _SWITCH,
        "Every frame needs a guard on the switches, since its backward pass alone may divide.",
        "a way to add to the global state that Dynamo guards",
    ),
    "torch._dynamo.variables.torch:get_overridable_functions": Patch(
        "once Dynamo is imported",
        "Dynamo calls __torch_function__ only for the functions in this set, so ours join it.",
        "allow_in_graph heeding __torch_function__",
    ),
    "torch._functorch.partitioners:get_default_op_list": Patch(
        _COMPILED,
        "The partitioner takes a custom operator for expensive, and saves its result for the "
        "backward pass where it would compute a division again.",
        "the partitioner heeding the pointwise tag outside ATen",
    ),
    "torch._inductor.codegen.cpp:CppScheduling.define_kernel": Patch(
        _FUSED, "A kernel with our arithmetic needs our header.", _NEW_OPERATION
    ),
    "torch._inductor.codegen.cpp:TilingSelect.select_tiling": Patch(
        _FUSED,
        "Inductor fills only a quarter of each vector with bytes, so a loop that divides them "
        "would be slower than our unfused kernel.",
        "Inductor choosing a loop's lanes by its widest dtype",
    ),
    "torch._inductor.codegen.cpp:CppOverrides.torch_divv3_call": Patch(
        _FUSED, "It writes the C++ of our operation.", _NEW_OPERATION
    ),
    "torch._inductor.ops_handler:DefaultHandler.torch_divv3_call": Patch(
        _FUSED, "It records our operation in a loop body.", _NEW_OPERATION
    ),
    "torch._inductor.dtype_propagation:DtypePropagationOpsHandler.torch_divv3_call": Patch(
        _FUSED, "It gives the dtype of our operation.", _NEW_OPERATION
    ),
    "torch._inductor.package.package:AOTICompiledModel.__init__": Patch(
        "under --check and --profile",
        "The report must say that the divisions in such a package were not checked.",
        "a hook on loading an AOTInductor package",
    ),
    "torch_npu:_C._npu_setOption": Patch(
        "from the first use of exact()",
        "In JIT mode torch_npu's faults are unknown, and C++ cannot ask for the mode.",
        "torch_npu exporting that setting",
    ),
    "torch_npu._inductor.fx_passes.ascend_custom_passes:ASCEND_CUSTOME_PASS_REGISTER": Patch(
        "once torch_npu's Inductor is imported",
        "Its dtype_optimal_pass turns `.to(torch.int64)` into int32 whatever the values, which "
        "spoils the operands of a division.",
        "that pass checking the range of what is computed from the result",
    ),
}

# What we only call or read, by its purpose. Each line is a module and the names that we take from
# it. A line that starts with a dot names attributes of PyTorch's objects.
PRIVATE_INTERFACES = {
    "reading an operator's schema and kernels": """
        . _schema
        torch._C _dispatch_has_kernel
    """,
    "raising an error from traced code": "torch.ops.aten._assert_async msg",
    "reaching a subclass's plain tensors": "torch.utils._python_dispatch TorchDispatchMode",
    "replacing the values of the product in `3 / x`": """
        torch._C _push_on_torch_dispatch_stack _pop_torch_dispatch_stack _len_torch_dispatch_stack
        torch._C _DisableTorchDispatch _are_functorch_transforms_active _is_any_autocast_enabled
        torch.ops.aten _to_copy _to_copy.default
        . _is_zerotensor _should_skip_dynamo
    """,
    "letting a checkpoint end its second run": ". _StopRecomputationError",
    "telling traced tensors and compilations from real ones": """
        torch._C _get_dispatch_mode _TorchDispatchModeKey _get_value_trace
        torch._guards CompileContext TracingContext
        torch._subclasses.fake_tensor FakeTensor FakeTensorMode
        torch._subclasses.functional_tensor FunctionalTensor
        torch._inductor.virtualized V
    """,
    "keeping Dynamo out of our functions, switches and recorder": """
        torch._C._dynamo eval_frame
        torch._dynamo trace_rules eval_frame eval_frame.skip_code
    """,
    "guarding compiled code on the switches, and keying its caches": """
        torch._dynamo reset_code_caches
        torch._dynamo.source GlobalStateSource
        torch._inductor config
    """,
    "making constants of floats before a cache can go stale": """
        . _expr
        torch._dynamo.exc TensorifyScalarRestartAnalysis
        torch._dynamo.symbolic_convert TensorifyState
    """,
    "letting our operators pass the check of a compiled function's first run": """
        torch._functorch._aot_autograd.runtime_wrappers _AnalyzeCustomOpInputOutputMode
    """,
    "fusing our arithmetic into Inductor's loops": """
        . _default _load_mask
        torch._guards tracing
        torch._inductor compile_fx
        torch._inductor.codegen.cpp_utils DTYPE_TO_CPP cexpr_index
        torch._inductor.codegen.cpp_utils _get_dtype_from_loopbodies _get_loop_body
        torch._inductor.graph GraphLowering SubgraphLowering
        torch._inductor.ir Pointwise TensorBox is_storage_and_layout
        torch._inductor.lowering broadcast_tensors expand fallback_handler lowerings
        torch._inductor.lowering make_pointwise register_lowering to_dtype
        torch._inductor.ops_handler OpsHandler WrapperHandler
        torch._inductor.pattern_matcher fwd_only
        torch._inductor.subgraph_lowering PointwiseSubgraphLowering
        torch._inductor.virtualized ops
        torch.utils._pytree tree_leaves
    """,
    "counting the compiled regions that --check cannot see into": """
        torch._dynamo.convert_frame register_bytecode_hook
    """,
    "keying DTensor's cache by a scalar divisor, before torch 2.9": """
        torch.distributed.tensor DTensor._op_dispatcher
    """,
    "refusing TorchAir's GE mode": ". _ge_converter",
    "following torch_npu's JIT mode": """
        torch_npu._C _npu_is_jit_compile_false
        torch_npu.npu _lazy_call
    """,
}


def patch(target: str, replace: Callable[[Any], Any]) -> None:
    """Sets the target to `replace(old)`. `old` is None where the attribute is new."""
    if target not in PATCHES:
        raise KeyError(f"{target} is not in the list of patches")
    module, _, path = target.partition(":")
    parent, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{parent}")
    setattr(owner, name, replace(getattr(owner, name, None)))
