"""The one way to PyTorch's private interfaces. A release without one costs a warning and speed.

_inductor/ is built on them throughout, and is installed under a guard. ruff bans the rest.
"""

import contextlib
import functools
import pkgutil
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
import torch._guards

from _torch_divv3_autoload import after_import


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


def cpp_wrapper_calls_through_python(takes_scalar: bool) -> bool:
    """Whether Inductor's C++ wrapper reaches a custom operator by way of a Python function."""
    return torch.__version__ < ("2.13" if takes_scalar else "2.10")


def assert_when_run(condition: torch.Tensor, message: str) -> None:
    """On the CPU a failed assertion raises; on a GPU it would poison the whole process."""
    torch.ops.aten._assert_async.msg(condition.all().cpu(), message)


def allow_in_graph(functions: Sequence[Callable[..., Any]], helpers: Sequence[str]) -> None:
    torch.compiler.allow_in_graph(list(functions))
    # Or Dynamo would trace into one that is compiled directly, or that follows a graph break.
    with warning_if_it_fails("cannot compile its functions directly"):
        for module in (functions[0].__module__, *helpers):
            torch._dynamo.trace_rules.add(module)
    with warning_if_it_fails("cannot call __torch_function__ from compiled code"):
        torch._dynamo.variables.torch.get_overridable_functions().update(functions)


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


def has_compiled() -> bool:
    compiler = sys.modules.get("torch._dynamo.utils")
    return bool(compiler and compiler.counters["stats"]["unique_graphs"])


def add_to_cache_keys(functions: list[str], digest: Callable[[], str]) -> None:
    """Lets graphs with these functions be cached, once the compiler is loaded."""
    config: Any = sys.modules.get("torch._inductor.config")
    if hasattr(config, "unsafe_marked_cacheable_functions"):
        # This table is part of every cache key. It is per thread and users may replace it.
        entries = config.unsafe_marked_cacheable_functions
        if functions[0] not in entries:
            config.unsafe_marked_cacheable_functions = entries | dict.fromkeys(functions, digest())
    elif config:  # torch 2.7
        set_cache_tag(digest(), True)


def set_cache_tag(tag: str, is_set: bool) -> None:
    """Every cache of the compiler has this setting in its keys."""
    settings: Any = torch.compiler.config
    settings.cache_key_tag = settings.cache_key_tag.replace(tag, "") + tag * is_set


def guard_on(state_of: Callable[[Any], bool], switch: Any, was_on: bool) -> None:
    """Has Dynamo compile the function at hand again when the switch is in its other state."""
    if context := torch._guards.TracingContext.try_get():
        context.guards_context.dynamo_guards.add(_guard(state_of, switch, was_on))


def _guard(state_of: Callable[[Any], bool], switch: Any, was_on: bool) -> Any:
    from torch._dynamo.source import GlobalStateSource

    return GlobalStateSource().make_guard(_guard_installer(state_of, switch, was_on))


@functools.cache  # so that equal guards are added once
def _guard_installer(state_of: Callable[[Any], bool], switch: Any, was_on: bool) -> Any:
    return functools.partial(_install_guard, state_of, switch, was_on)


def _install_guard(
    state_of: Callable[[Any], bool], switch: Any, was_on: bool, builder: Any, guard: Any
) -> None:
    current = torch._guards.CompileContext.try_get
    compilation = current()

    def holds(frame: Any) -> bool:
        # Dynamo insists that a new guard holds, though another thread may have changed the state.
        return state_of(switch) == was_on or (compilation is not None and current() is compilation)

    description = f"torch_divv3.{switch.name}() is {'on' if was_on else 'off'}"
    for stack in ([None], []):  # older releases take no stack of the user's
        with contextlib.suppress(TypeError, AttributeError):
            return builder.guard_manager.root.add_lambda_guard(holds, [description], *stack)
    return warn_once(f"cannot recompile when {switch.name}() changes", "it has no lambda guards")


def forget_compiled_code() -> None:
    """Dynamo would crash if that happened in the midst of a compilation, as by an import in it."""
    if "torch._dynamo" in sys.modules and torch._guards.CompileContext.try_get() is None:
        torch._dynamo.reset_code_caches()


def specialize_floats(arguments: Sequence[Any]) -> None:
    """Makes Dynamo compile for each value. If the compiler did that later, as it does for a float
    that also has other uses, its caches would serve one value's graph for the next."""
    # The result of item() has no value yet.
    floats = [n for n in arguments if isinstance(n, torch.SymFloat) and n.node.has_hint()]
    if floats and is_in_a_compiler():
        from torch._dynamo.symbolic_convert import TensorifyState

        for symbol in set().union(*(each.node._expr.free_symbols for each in floats)):
            TensorifyState.specialize(str(symbol))


def is_compiling() -> bool:
    """In torch 2.7, the public flag is off while Dynamo runs a function on fake tensors."""
    fake_mode = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE)
    return torch.compiler.is_compiling() or getattr(fake_mode, "shape_env", None) is not None


def is_in_a_compiler() -> bool:
    """In torch.compile or AOTInductor. An exported program keeps PyTorch's operators."""
    inductor = sys.modules.get("torch._inductor.virtualized")
    if inductor and inductor.V.aot_compilation is True:
        return True
    return torch._guards.TracingContext.try_get() is not None and not torch.compiler.is_exporting()


def is_decomposing(proxy_mode: Any) -> bool:
    return proxy_mode.decomp_layers > 0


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
    """A size in the call that was traced, with no guard. One that depends on data is large."""
    hint = getattr(size.node, "hint", None) if isinstance(size, torch.SymInt) else size
    return 2**20 if hint is None else int(hint)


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
