"""Every public function, by every kind of divisor, under every tracer.

A program holds many cells, as a compilation takes seconds. It is written out as text, because
TorchScript reads only that.
"""

import functools
import importlib.util
import io
import itertools
import sys
import textwrap
import uuid
import warnings

import numpy as np
import samples
import torch
from oracle import assert_same
from releases import has

from torch_divv3.export import decompositions, onnx_translation_table

CANN = ["div_v3({}, {})", "div_v3({}, {}, 1)", "div_v3({}, {}, Mode.FLOOR)"]
CANN += ["real_div({}, {})", "greater({}, {})"]
ROUNDINGS = (None, "trunc", "floor", "ceil", "round")
DROP_IN = [f"div({{}}, {{}}, rounding_mode={mode!r})" for mode in ROUNDINGS]
DROP_IN += [f"{name}({{}}, {{}})" for name in ("floor_divide", "remainder", "fmod", "div_no_nan")]
DROP_IN += ["torch_divv3.divmod({}, {})[0]", "torch_divv3.divmod({}, {})[1]"]
BY_SHAPE = {
    "constant": ["reshape(x, [-1, 1])", "unravel_index(index, [5, 1000])[1]"],
    "size": ["reshape(x, [x.shape[0], 1])", "unravel_index(index, [900, x.shape[0]])[0]"],
}

# What a tracer cannot follow, with or without this package.
LACKS = {
    "inductor": ("changing float",),  # which compiles again, as test_compile.py shows
    "export": ("changing float", "changing NumPy"),
    "strict export": ("changing float", "changing NumPy"),
    "decomposed": ("changing float", "changing NumPy"),
    "AOTInductor": ("changing float", "changing integer", "changing NumPy"),
    "ONNX": ("changing float", "changing integer", "changing NumPy"),
    "fx": (),
    "jit.trace": ("changing float", "changing integer", "changing NumPy", "item"),
    "jit.script": ("NumPy", "changing NumPy", "huge", "-0.0"),
}
if not has("TorchScript"):
    del LACKS["jit.trace"], LACKS["jit.script"]
_EXPORTED_INPUTS = 5 if has("dynamic integers in export") else 4


def lacks(tracer):
    kinds = set(LACKS[tracer])
    if tracer in ("inductor", "AOTInductor", "decomposed", "ONNX") and not has(
        "integers beyond int64"
    ):
        kinds.add("huge")
    if tracer in ("inductor", "strict export") and not has("item() under Dynamo"):
        kinds.add("item")
    if tracer == "AOTInductor" and not has("item() in AOTInductor"):
        kinds.add("item")
    if tracer in ("export", "strict export", "decomposed") and _EXPORTED_INPUTS == 4:
        kinds.add("changing integer")
    return kinds


def divisors(dtype):
    """Pairs of a kind and its text."""
    found = [("tensor", "y"), ("0-dim", "single"), ("constant", "3"), ("size", "x.shape[0]")]
    found += [
        ("size", "x.shape[0] - 70"),
        ("item", "single.item()"),
        ("NumPy", "np.float32(0.3)" if dtype.is_floating_point else "np.int16(7)"),
    ]
    found += [("changing integer", "integer"), ("changing NumPy", "scalar")]
    if not dtype.is_floating_point:
        largest = torch.iinfo(dtype).max
        return [*found, ("huge" if largest >= 2**63 else "constant", str(largest))]
    constants = ("0.1", "0.0", "float('inf')", "-float('inf')", str(2**62 + 2**38 + 1))
    found += [("constant", text) for text in constants]
    return [*found, ("-0.0", "-0.0"), ("changing float", "real"), ("huge", str(2**64 - 1))]


def cells(tracer, dtype, every=1):
    """With `every`, a spread that still has each function and each kind of divisor."""
    served = [(kind, text) for kind, text in divisors(dtype) if kind not in lacks(tracer)]
    if not dtype.is_signed:
        served = [(kind, text) for kind, text in served if " - " not in text]
    every = min(every, len(served))
    found = []
    pairs = itertools.product(enumerate(CANN + DROP_IN), enumerate(served))
    for (row, function), (column, (kind, text)) in pairs:
        if (row + column) % every == 0:
            found.append(function.format("x", text))
        if (row + column + 1) % every == 0 and function in DROP_IN and "dim" not in kind:
            found.append(function.format("x" if kind == "tensor" else text, "y"))
    return list(dict.fromkeys(found + BY_SHAPE["constant"] + BY_SHAPE["size"]))


def program(texts, folder):
    source = f"""
        import numpy as np
        import torch
        from torch_divv3 import *
        import torch_divv3

        class Program(torch.nn.Module):
            def forward(self, x, y, single, index,
                        integer: int = 1, real: float = 1.0, scalar: int = 1):
                return ({", ".join(texts)},)
    """
    path = folder / f"program_{uuid.uuid4().hex}.py"
    path.write_text(textwrap.dedent(source))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.Program().eval()


def inputs(dtype, turn):
    """Each turn has another length and other numbers."""
    length = 37 + 6 * turn
    x, y = (samples.random_values(dtype, length, seed=2 * turn + side) for side in (0, 1))
    x[:8] = samples.random_bits(dtype, 8, turn)
    if dtype.is_floating_point:
        x[8:12] = torch.tensor([0.0, -0.0, torch.inf, 1.0])
    single = torch.tensor(2.3 * turn + 5, dtype=torch.float64).to(dtype)
    scalar = np.float64(0.7 + turn) if dtype.is_floating_point else np.int64(11 + turn)
    index = torch.arange(length) * (turn + 7)
    return x, y, single, index, 5 + 2 * turn, 0.1 * (turn + 1), scalar


@functools.cache
def _keep_onnx_functions():
    """The exporter would parse the source of all its functions again for each model."""
    from torch.onnx._internal.exporter._registration import onnxscript_apis

    onnxscript_apis.get_torchlib_ops = functools.cache(onnxscript_apis.get_torchlib_ops)


def to_onnx(program, translates=True):
    _keep_onnx_functions()
    table = onnx_translation_table() if translates else None
    return torch.onnx.export(program, custom_translation_table=table, verbose=False)


def export(module, example, strict=False):
    """A fifth input is a dynamic integer."""
    length = {0: torch.export.Dim.DYNAMIC}
    shapes = (length, length, None, length, torch.export.Dim.DYNAMIC)[: len(example)]
    return torch.export.export(module, example, dynamic_shapes=shapes, strict=strict)


def traced(tracer, module, example, folder):
    """Gives what runs the module, and how many of the inputs it takes."""
    tensors, exportable = example[:4], example[:_EXPORTED_INPUTS]
    if tracer == "inductor":
        compiled = torch.compile(module, fullgraph=True, dynamic=True)
        with torch._dynamo.config.patch(capture_scalar_outputs=True):  # implied from 2.10 on
            compiled(*example)

        def run(*arguments):
            with torch.compiler.set_stance("fail_on_recompile"):
                return compiled(*arguments)

        return run, 7
    if tracer in ("export", "strict export"):
        return export(module, exportable, strict=tracer != "export").module(), len(exportable)
    if tracer == "decomposed":
        plain = export(module, exportable).run_decompositions(decompositions())
        assert "ops.cann" not in plain.graph_module.code
        assert "ops.torch_divv3" not in plain.graph_module.code
        return plain.module(), len(exportable)
    if tracer == "AOTInductor":
        path = str(folder / "program.pt2")
        torch._inductor.aoti_compile_and_package(export(module, tensors), package_path=path)
        return torch._inductor.aoti_load_package(path), 4
    if tracer == "ONNX":
        return to_onnx(export(module, tensors)), 4
    if tracer == "fx":
        return torch.fx.symbolic_trace(module), 7
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("error", torch.jit.TracerWarning)
        scripts = tracer == "jit.script"
        torch.jit.save(
            torch.jit.script(module) if scripts else torch.jit.trace(module, tensors), file
        )
        file.seek(0)
        return torch.jit.load(file), 6 if scripts else 4


def check(tracer, dtype, folder, every=1, first_turn=0):
    torch.compiler.reset()
    texts = cells(tracer, dtype, every)
    module = program(texts, folder)
    run, count = traced(tracer, module, inputs(dtype, first_turn), folder)
    wrong = {}
    for turn in range(4):
        arguments = inputs(dtype, turn)[:count]
        for text, got, right in zip(texts, run(*arguments), module(*arguments), strict=True):
            try:
                assert_same(got, right)
            except AssertionError as difference:
                wrong.setdefault(text, f"{text}, turn {turn}: {difference}")
    assert not wrong, "\n".join(wrong.values())
