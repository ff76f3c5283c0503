"""What we need of PyTorch's private interfaces outside Inductor, whose own are in _inductor/.

_patches.py lists them all. Where a release lacks one that only buys speed, we warn once and go on.
One that a switch needs to be right raises instead.
"""

import contextlib
import functools
import hashlib
import pkgutil
import re
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from types import CodeType
from typing import Any
from weakref import WeakSet

import torch
import torch._guards
from torch.utils._python_dispatch import TorchDispatchMode

from _torch_divv3_autoload import after_import
from torch_divv3._patches import patch


@functools.cache
def warn_once(loss: str, cause: str) -> None:
    warnings.warn(f"torch_divv3 {loss} in torch {torch.__version__}: {cause}", stacklevel=2)


def find(name: str, loss: str) -> Any:
    """What "module:attribute" names. If it is not there: None, and a warning about the `loss`."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        warn_once(loss, f"it lacks {name}")
        return None


@contextlib.contextmanager
def warning_if_it_fails(loss: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, AttributeError, KeyError, TypeError, OSError) as error:
        warn_once(loss, str(error))


# torch 2.7 gives a custom operator no Python integer beyond int64.
LARGEST_SCALAR = 2**64 - 1 if torch.__version__ >= "2.8" else 2**63 - 1

INDUCTOR = "torch._inductor.compile_fx"

FakeTensorMode = find("torch._subclasses.fake_tensor:FakeTensorMode", "cannot fuse its operators")

# The subclasses that stand for plain tensors while a program is traced.
TRACING_TYPES = tuple(
    kind
    for name in ("fake_tensor:FakeTensor", "functional_tensor:FunctionalTensor")
    if (kind := find(f"torch._subclasses.{name}", "exports its drop-in as ATen operators"))
)

# Before 2.9, Inductor multiplies by the reciprocal of a constant on the CPU too.
INDUCTOR_DIVIDES_BY_CONSTANTS = torch.__version__ >= "2.9"

# Older releases look for the device mesh only in an operator's first argument.
DTENSOR_MUST_COME_FIRST = torch.__version__ < "2.13"


def cpp_wrapper_calls_through_python(takes_scalar: bool) -> bool:
    """Whether Inductor's C++ wrapper reaches a custom operator by way of a Python function."""
    return torch.__version__ < ("2.13" if takes_scalar else "2.10")


def ends_a_recomputation(error: Exception) -> bool:
    """The module is not imported for this, since older releases load SymPy with it."""
    checkpoint = sys.modules.get("torch.utils.checkpoint")
    return checkpoint is not None and isinstance(error, checkpoint._StopRecomputationError)


def assert_when_run(condition: torch.Tensor, message: str) -> None:
    """On the CPU a failed assertion raises; on a GPU it would poison the whole process."""
    torch.ops.aten._assert_async.msg(condition.all().cpu(), message)


def allow_in_graph(functions: Sequence[Callable[..., Any]], helpers: Sequence[str]) -> None:
    def add_to_its_set(get_cached_set: Any) -> Any:
        get_cached_set().update(functions)
        return get_cached_set

    torch.compiler.allow_in_graph(list(functions))
    # Or Dynamo would trace into one that is compiled directly, or that follows a graph break.
    with warning_if_it_fails("cannot compile its functions directly"):
        for module in (functions[0].__module__, *helpers):
            torch._dynamo.trace_rules.add(module)
    with warning_if_it_fails("cannot call __torch_function__ from compiled code"):
        patch("torch._dynamo.variables.torch:get_overridable_functions", add_to_its_set)


def skip_aliasing_check(overloads: list[Any]) -> None:
    """A compiled function's first run has a mode that fails any operator on a bare subclass."""
    name = "torch._functorch._aot_autograd.runtime_wrappers"

    def call(mode: Any, overload: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return overload(*args, **kwargs)

    def register() -> None:
        mode = getattr(sys.modules[name], "_AnalyzeCustomOpInputOutputMode", None)
        for overload in overloads if mode else ():
            torch.library.register_torch_dispatch(overload, mode, call)

    after_import(name, register)


def run_uncompiled(function: Callable[[], None]) -> None:
    """Even when a compiled function calls it. torch.compiler.disable would import the compiler."""
    if "torch._dynamo" in sys.modules and torch._C._dynamo.eval_frame.get_eval_frame_callback():
        function = torch.compiler.disable(function)
    function()


def compile_only_inlined(code: CodeType) -> None:
    """As for PyTorch's own methods: where its caller is not compiled, neither is this code."""
    after_import("torch._dynamo", lambda: torch._dynamo.eval_frame.skip_code(code))


set_eval_frame = torch._C._dynamo.eval_frame.set_eval_frame


def on_compiling(on_frame: Callable[[CodeType], None], on_package: Callable[[], None]) -> None:
    """Tells of each frame that Dynamo compiles, and of each AOTInductor package that is loaded."""

    def watch_frames() -> None:
        dynamo = sys.modules["torch._dynamo.convert_frame"]
        dynamo.register_bytecode_hook(lambda code, compiled: on_frame(code))

    def telling(initialise: Callable[..., None]) -> Callable[..., None]:
        def __init__(model: Any, *args: Any, **kwargs: Any) -> None:
            initialise(model, *args, **kwargs)
            on_package()

        return __init__

    after_import("torch._dynamo.convert_frame", watch_frames)
    after_import(
        "torch._inductor.package.package",
        lambda: patch("torch._inductor.package.package:AOTICompiledModel.__init__", telling),
    )


def add_to_cache_keys(functions: list[str], digest: Callable[[], str]) -> None:
    """Lets graphs with these functions be cached, once the compiler is loaded."""
    config: Any = sys.modules.get("torch._inductor.config")
    if hasattr(config, "unsafe_marked_cacheable_functions"):
        # This table is part of every cache key. It is per thread and users may replace it.
        entries = config.unsafe_marked_cacheable_functions
        if functions[0] not in entries:
            config.unsafe_marked_cacheable_functions = entries | dict.fromkeys(functions, digest())
    elif config:  # torch 2.7
        _add_operators_to_cache_tag(digest)


@functools.cache
def _add_operators_to_cache_tag(digest: Callable[[], str]) -> None:
    add_to_cache_tag(digest)


_TAG_MARK = " torch_divv3: "
_tag_parts: list[Callable[[], str]] = []


def add_to_cache_tag(part: Callable[[], str]) -> None:
    """Every cache of the compiler then has `part()` in its keys, in every thread."""
    if not _tag_parts:
        patch("torch.compiler:config.__class__.cache_key_tag", lambda _: property(_cache_tag))
        after_import("torch._dynamo.package", _tag_precompiled_functions)
    _tag_parts.append(part)


def _cache_tag(settings: Any) -> str:
    # A user who added to the tag that they read has stored ours with it.
    users_own = re.sub(f"{_TAG_MARK}.*?;", "", settings.__getattr__("cache_key_tag"))
    return users_own + _our_tag()


def _our_tag() -> str:
    ours = "".join(part() for part in _tag_parts)
    return ours and f"{_TAG_MARK}{ours};"


def _tag_precompiled_functions() -> None:
    def with_tag(source_id: Callable[[Any], str]) -> Any:
        def tagged(function: Any) -> str:
            tag = _our_tag()
            return source_id(function) + (tag and hashlib.sha256(tag.encode()).hexdigest())

        return staticmethod(tagged)

    if hasattr(sys.modules["torch._dynamo.package"].CompilePackage, "source_id_from_fn"):
        patch("torch._dynamo.package:CompilePackage.source_id_from_fn", with_tag)


def tracing_context() -> Any:
    """Of the compilation that this thread is in, if any. It lasts into the backward graph's."""
    return torch._guards.TracingContext.try_get()


def guard_every_frame(
    state_now: Callable[[], Hashable], state_compiled: Callable[[Any], Hashable]
) -> None:
    """Has Dynamo compile a frame again unless `state_now()` is `state_compiled(its context)`."""

    def with_our_guard(init_ambient_guards: Callable[[Any], None]) -> Callable[[Any], None]:
        from torch._dynamo.source import GlobalStateSource

        def init(graph: Any) -> None:
            init_ambient_guards(graph)
            install = functools.partial(
                _install_guard, state_now, state_compiled(graph.tracing_context)
            )
            graph.guards.add(GlobalStateSource().make_guard(install))

        return init

    after_import(
        "torch._dynamo.output_graph",
        lambda: patch("torch._dynamo.output_graph:OutputGraph.init_ambient_guards", with_our_guard),
    )


def _install_guard(
    state_now: Callable[[], Hashable], state: Hashable, builder: Any, guard: Any
) -> None:
    current = torch._guards.CompileContext.try_get
    compilation = current()

    def holds(frame: Any) -> bool:
        # Dynamo insists that a new guard holds, though another thread may have changed the state.
        return state_now() == state or (compilation is not None and current() is compilation)

    add_guard, description = builder.guard_manager.root.add_lambda_guard, [f"torch_divv3: {state}"]
    try:
        add_guard(holds, description, None)
    except TypeError:  # older releases take no stack of the user's
        add_guard(holds, description)


def count_as_cheap(packets: list[Any]) -> None:
    """The backward pass then computes them again, and saves no more than for ATen's divisions."""

    def with_ours(get_lists: Callable[[], Any]) -> Callable[[], Any]:
        def get() -> Any:
            lists = get_lists()
            lists.fusible_ops.update(packets)
            lists.recomputable_ops.update(packets)
            return lists

        return get

    def install() -> None:
        with warning_if_it_fails("saves more for the backward pass of compiled code"):
            patch("torch._functorch.partitioners:get_default_op_list", with_ours)

    after_import("torch._functorch.partitioners", install)


def forget_compiled_code() -> None:
    """Dynamo would crash if that happened in the midst of a compilation, as by an import in it."""
    if "torch._dynamo" in sys.modules and torch._guards.CompileContext.try_get() is None:
        torch._dynamo.reset_code_caches()


_restarting: WeakSet[Any] = WeakSet()


def specialize_floats(arguments: Sequence[Any]) -> None:
    """Starts the compilation again with these floats as constants. The compiler would do so later.
    But if a float has other uses too, its caches then serve one value's graph for the next."""
    # The result of item() has no value yet.
    floats = [n for n in arguments if isinstance(n, torch.SymFloat) and n.node.has_hint()]
    if (
        not floats
        or torch._guards.CompileContext.try_get() is None
        or not (tracing_context() and is_in_a_compiler())
    ):
        return
    from torch._dynamo.exc import TensorifyScalarRestartAnalysis
    from torch._dynamo.symbolic_convert import TensorifyState

    symbols = {str(symbol) for each in floats for symbol in each.node._expr.free_symbols}
    # A subclass may swallow the exception and call again.
    if tracing_context() in _restarting or not all(map(TensorifyState.should_specialize, symbols)):
        _restarting.add(tracing_context())
        for name in symbols:
            TensorifyState.specialize(name)
        raise TensorifyScalarRestartAnalysis


class LightDispatchMode(TorchDispatchMode):
    """For a mode around a few operators. PyTorch's own would import Dynamo, and set flags of the
    whole process that two threads can leave on for good."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __enter__(self) -> Any:
        self._frame_callback = set_eval_frame(None)
        torch._C._push_on_torch_dispatch_stack(self)
        return self

    def __exit__(self, *exception: Any) -> None:
        torch._C._pop_torch_dispatch_stack(None)
        set_eval_frame(self._frame_callback)


TO_COPY = torch.ops.aten._to_copy.default

hidden_from_dispatch_modes = torch._C._DisableTorchDispatch


def has_dispatch_mode() -> bool:
    return torch._C._len_torch_dispatch_stack() > 0


def is_intercepted(tensor: torch.Tensor) -> bool:
    """Whether a mode, torch.func, autocast or the shortcut for zeros would meet its operators."""
    return (
        tensor._is_zerotensor()
        or has_dispatch_mode()
        or torch._C._are_functorch_transforms_active()
        or torch._C._is_any_autocast_enabled()
    )


def is_faking() -> bool:
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None


def is_compiling() -> bool:
    """In torch 2.7, the public flag is off while Dynamo runs a function on fake tensors."""
    fake_mode = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE)
    return torch.compiler.is_compiling() or getattr(fake_mode, "shape_env", None) is not None


def _inductors_state() -> Any:
    return getattr(sys.modules.get("torch._inductor.virtualized"), "V", None)


def is_in_a_compiler() -> bool:
    """In torch.compile or AOTInductor. An exported program keeps PyTorch's operators."""
    if getattr(_inductors_state(), "aot_compilation", None) is True:
        return True
    return tracing_context() is not None and not torch.compiler.is_exporting()


def is_in_inductor() -> bool:
    """Whether the graph that is being traced is Inductor's, and no other back end's."""
    state = _inductors_state()
    return bool(state) and (
        state.aot_compilation is True or isinstance(state.fake_mode, FakeTensorMode)
    )


def is_decomposing_aten(proxy_mode: Any) -> bool:
    """Whether the operator at hand is a step of another of PyTorch's own."""
    origin = torch.fx.traceback.get_current_meta().get("original_aten")
    return proxy_mode.decomp_layers > 0 and getattr(origin, "namespace", "aten") in (
        "aten",
        "prims",
    )


def dispatched_overloads(packet: Any) -> list[Any]:
    """Without those that only TorchScript has."""
    overloads = [getattr(packet, name) for name in packet.overloads()]
    return [each for each in overloads if torch._C._dispatch_has_kernel(each.name())]


def holds_now(condition: Any) -> bool:
    """Guards on a symbolic condition. One that depends on data counts as false."""
    from torch.fx.experimental import symbolic_shapes

    if hasattr(symbolic_shapes, "guard_or_false"):
        return symbolic_shapes.guard_or_false(condition)
    return condition.node.has_hint() and bool(condition)  # torch 2.7


def hint_of(size: Any) -> int:
    """A size in the call that was traced, with no guard. One that depends on data is large, and so
    is the ragged one of a nested tensor."""
    hint = getattr(size.node, "hint", None) if isinstance(size, torch.SymInt) else size
    return hint if isinstance(hint, int) else 2**20


def is_jit_tracing() -> bool:
    return torch.jit.is_tracing()  # type: ignore[attr-defined]


def is_traced_size(value: object) -> bool:
    """torch.jit.trace presents a size, and any arithmetic on sizes, as a 0-dim tensor."""
    if not isinstance(value, torch.Tensor) or value.dim() > 0 or value.requires_grad:
        return False
    value_in_graph = find("torch._C:_get_value_trace", "takes traced sizes for tensors")
    return value_in_graph is not None and _origins(value_in_graph(value).node()) == {"size"}


def _origins(node: Any) -> set[str]:
    if node.kind() == "prim::NumToTensor":
        return {"size"}
    if node.kind() == "prim::Constant":
        return set()
    arithmetic = ("add", "sub", "rsub", "mul", "div", "floor_divide", "remainder", "neg", "pow")
    if node.kind().removeprefix("aten::").rstrip("_") not in arithmetic:
        return {"tensor"}
    return set().union(*(_origins(operand.node()) for operand in node.inputs()))


def key_shardings_by_scalars(overloads: list[Any]) -> None:
    """Before torch 2.9, a cached redistribution reuses the scalar of the call that made it."""
    if torch.__version__ < "2.9":
        dispatcher = find(
            "torch.distributed.tensor:DTensor._op_dispatcher", "may reuse a DTensor's divisor"
        )
        for overload in overloads if dispatcher else ():
            dispatcher.sharding_propagator.op_to_schema_info[overload].static_argnum = 0
