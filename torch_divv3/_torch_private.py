"""The one way to PyTorch's private interfaces. A release without one costs a warning and speed.

_inductor/ is built on them throughout, so it is imported only through `load`. ruff bans the rest.
"""

import contextlib
import functools
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Callable
from typing import Any

import torch
import torch._guards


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


@functools.cache
def load(module: str, loss: str) -> Any:
    """A module of ours that is built on private interfaces, or None and a warning."""
    try:
        return importlib.import_module(module)
    except (ImportError, AttributeError, TypeError, OSError) as error:
        warn_once(loss, str(error))
        return None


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


def mark_constant(function: Callable[..., Any]) -> None:
    """As torch.compiler.assume_constant_result does, which would import the compiler."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]


def run_uncompiled(function: Callable[[], None]) -> None:
    """Even when a compiled function calls it. torch.compiler.disable would import the compiler."""
    if "torch._dynamo" in sys.modules and torch._C._dynamo.eval_frame.get_eval_frame_callback():
        function = torch.compiler.disable(function)
    function()


def has_compiled() -> bool:
    compiler = sys.modules.get("torch._dynamo.utils")
    return bool(compiler and compiler.counters["stats"]["unique_graphs"])


def add_to_cache_keys(name: str, digest: Callable[[], str]) -> None:
    """Does nothing while the compiler is not loaded."""
    config: Any = sys.modules.get("torch._inductor.config")
    if config is None:
        return
    if hasattr(config, "unsafe_marked_cacheable_functions"):
        # This table is part of every cache key. It is per thread and users may replace it.
        entries = config.unsafe_marked_cacheable_functions
        if name not in entries:
            config.unsafe_marked_cacheable_functions = {**entries, name: digest()}
    elif digest() not in torch.compiler.config.cache_key_tag:  # torch 2.7
        torch.compiler.config.cache_key_tag += digest()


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


def is_in_a_compiler() -> bool:
    """In torch.compile or AOTInductor. An exported program keeps PyTorch's operators."""
    return torch._guards.CompileContext.try_get() is not None and not is_exporting()


def is_decomposing(proxy_mode: Any) -> bool:
    return proxy_mode.decomp_layers > 0


def dispatched_overloads(packet: Any) -> list[Any]:
    """Without those that only TorchScript has."""
    overloads = [getattr(packet, name) for name in packet.overloads()]
    return [each for each in overloads if torch._C._dispatch_has_kernel(each.name())]


def is_exporting() -> bool:
    """Up to torch 2.10, Dynamo answers the public function with True in torch.compile too."""
    return torch.compiler.is_exporting() and getattr(torch.compiler, "_is_exporting_flag", True)


def is_symbolic(number: Any) -> bool:
    """Under Dynamo a symbolic number passes for an int or a float."""
    if not torch.compiler.is_dynamo_compiling():
        return isinstance(number, (torch.SymInt, torch.SymFloat, torch.SymBool))
    from torch.fx.experimental import symbolic_shapes

    if hasattr(symbolic_shapes, "has_static_value"):
        return not symbolic_shapes.has_static_value(number)
    # torch 2.7 cannot tell, and only a float goes stale. Its strict export fixes every float, and
    # says so only here.
    return isinstance(number, float) and not torch._dynamo.config.specialize_float


def holds_now(condition: Any) -> bool:
    """Guards on a symbolic condition. One that depends on data counts as false."""
    from torch.fx.experimental import symbolic_shapes

    if hasattr(symbolic_shapes, "guard_or_false"):
        return symbolic_shapes.guard_or_false(condition)
    return True if condition else False  # noqa: SIM210  torch 2.7 cannot trace bool() of it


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


def key_shardings_by_numbers(overloads: list[Any]) -> None:
    """Before torch 2.9, a cached redistribution reuses the number of the call that made it."""
    if torch.__version__ < "2.9":
        dispatcher = find(
            "torch.distributed.tensor:DTensor._op_dispatcher", "may reuse a DTensor's divisor"
        )
        for overload in overloads if dispatcher else ():
            dispatcher.sharding_propagator.op_to_schema_info[overload].static_argnum = 0
