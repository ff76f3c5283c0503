"""torch.export, its decompositions, and ONNX."""

import io

import onnxruntime
import oracle
import pytest
import samples
import torch
import tracers
from compiling import assert_all_same, every_rounding
from oracle import FLOOR, TRUNC, assert_quotient, assert_same
from releases import has
from samples import DTYPES, ORDERED, each
from tracers import to_onnx

import torch_divv3
from torch_divv3 import div, div_v3, floor_divide, greater, real_div, reshape
from torch_divv3.export import decompositions

DYNAMIC = ({0: torch.export.Dim.DYNAMIC},) * 2


class Everything(torch.nn.Module):
    def forward(self, x, y):
        number = 0.1 if x.is_floating_point() else 3
        results = [div_v3(x, y), real_div(x, y), real_div(x, number)]
        if not x.is_complex():
            results += [div_v3(x, y, TRUNC), div_v3(x, y, FLOOR), div_v3(x, number, FLOOR)]
            results += [greater(x, y), greater(x, number), greater(x, -1), greater(x, x.shape[0])]
            results.append(torch.ops.cann.div_v3_(x.clone(), y, FLOOR))
        return [reshape(result, [-1]) for result in results]


def exported(dtype):
    return torch.export.export(Everything(), samples.random_pair(dtype, 5), dynamic_shapes=DYNAMIC)


def assert_as_eager(results, x, y):
    if x.is_complex():
        for result, divisor in zip(results, (y, y, 3), strict=True):
            assert_quotient(result, x, divisor)
    else:
        for got, right in zip(results, Everything()(x, y), strict=True):
            assert_same(got, right)


def test_a_saved_program_keeps_the_operators_and_its_dynamic_shapes():
    file = io.BytesIO()
    torch.export.save(exported(torch.int64), file)
    file.seek(0)
    program = torch.export.load(file)
    assert "cann.div_v3" in program.graph_module.code
    x, y = samples.edge_pairs(torch.int64)
    assert_as_eager(program.module()(x, y), x, y)


@each("strict", [False, True])
def test_a_constant_float_is_exported_as_a_number(strict):
    """In a tensor's product, the ONNX exporter would round it to float32."""
    program = torch.export.export(
        Everything(), samples.random_pair(torch.float64, 5), strict=strict
    )
    assert "with_numbers" not in program.graph_module.code


@each("dtype", DTYPES)
def test_decompositions_leave_only_aten(dtype):
    program = exported(dtype).run_decompositions(decompositions())
    assert "ops.cann" not in program.graph_module.code
    assert "ops.torch_divv3" not in program.graph_module.code
    x, y = samples.edge_pairs(dtype)
    if dtype.is_complex:
        x, y = x[::7].clone(), y[::7].clone()
    assert_as_eager(program.module()(x, y), x, y)
    if samples.is_integer(dtype):
        with pytest.raises(RuntimeError, match=r"ZeroDivisionError.*division by zero"):
            program.module()(x, torch.zeros_like(x))


def test_a_decomposed_divisor_that_is_a_size_must_fit():
    class ByLength(torch.nn.Module):
        def forward(self, x):
            return div_v3(x, x.shape[0], FLOOR)

    x = torch.full((200,), -100, dtype=torch.int8)
    program = torch.export.export(ByLength(), (x[:5].clone(),), dynamic_shapes=DYNAMIC[:1])
    plain = program.run_decompositions(decompositions()).module()
    assert plain(x[:3]).tolist() == [-34] * 3
    with pytest.raises(RuntimeError, match="does not fit"):
        plain(x)


class DropIn(torch.nn.Module):
    def forward(self, x, y):
        return floor_divide(x, y), floor_divide(x, 3)


@each("dtype", [torch.float32, torch.bfloat16, torch.int64])
def test_the_drop_in_exports_and_decomposes(dtype):
    program = torch.export.export(DropIn(), samples.random_pair(dtype, 5), dynamic_shapes=DYNAMIC)
    plain = program.run_decompositions(decompositions())
    assert "ops.torch_divv3" not in plain.graph_module.code
    x, y = samples.edge_pairs(dtype)
    for module in (program.module(), plain.module()):
        for result, divisor in zip(module(x, y), (y, 3), strict=True):
            assert_same(result, oracle.floor_divide(x, divisor))


@each("strict", [False, True])
def test_an_exported_call_is_one_node(strict, tmp_path):
    texts = [
        function.format("x", y)
        for function in tracers.CANN + tracers.DROP_IN
        for y in ("y", "3", "x.shape[0]")
    ]
    texts += [function.format("3", "y") for function in tracers.DROP_IN] + tracers.BY_SHAPE["size"]
    module = tracers.program(texts, tmp_path)
    graph = tracers.export(module, tracers.inputs(torch.int32, 0)[:4], strict).graph
    called = [
        str(node.target) for node in graph.nodes if isinstance(node.target, torch._ops.OpOverload)
    ]
    assert len([name for name in called if not name.startswith("aten.")]) == len(texts)
    assert {name for name in called if name.startswith("aten.")} <= {
        "aten.sym_size.int",
        "aten._assert_scalar.default",
    }


@each("dtype", [torch.int32, torch.int64])
def test_decomposed_integers_stay_exact_in_onnx(dtype):
    class Roundings(torch.nn.Module):
        def forward(self, x, y):
            return (*every_rounding(x, y), *every_rounding(x, 60))

    x, y = samples.edge_pairs(dtype)
    program = torch.export.export(Roundings(), (x, y)).run_decompositions(decompositions())
    assert_all_same(to_onnx(program, translates=False)(x, y), Roundings()(x, y))


def test_a_decomposed_float64_scalar_keeps_its_bits_in_onnx():
    class Remainders(torch.nn.Module):
        def forward(self, x):
            return [torch_divv3.fmod(x, y) for y in (0.1, 3e-310, 1e300 / 3)]

    x = torch.tensor([1.0, 1e300], dtype=torch.float64)
    program = torch.export.export(Remainders(), (x,)).run_decompositions(decompositions())
    assert_all_same(to_onnx(program, translates=False)(x), Remainders()(x))


def test_pythons_floor_survives_decomposition_and_onnx():
    program = torch.export.export(DropIn(), (torch.ones(1), torch.full((1,), 0.1)))
    model = to_onnx(program.run_decompositions(decompositions()), translates=False)
    assert model(torch.ones(1), torch.full((1,), 0.1))[0].item() == 9


def test_scalars_that_a_saved_program_holds_as_tensors():
    class Saved(torch.nn.Module):
        def forward(self, x, y):
            operators, rest = torch.ops.torch_divv3, (0, False, True)
            remainder = operators.with_numbers_single(x, y, "torch_divv3::remainder", *rest)
            return remainder, *operators.with_numbers(x, y, "torch_divv3::divmod", *rest)

    inputs = torch.tensor([2**24 + 1, -7], dtype=torch.int32), torch.tensor(3)
    program = torch.export.export(Saved(), inputs)
    for run in (to_onnx(program), program.run_decompositions(decompositions()).module()):
        assert_all_same(run(*inputs), Saved()(*inputs))


class TwoNumbers(torch.nn.Module):
    def forward(self, x):
        return div(0.1, x.shape[0]), div(x.shape[0], 0.1)


@each("strict", [False, True])
def test_onnx_keeps_every_bit_of_a_float_beside_a_size(strict, request):
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    program = torch.export.export(
        TwoNumbers(), (torch.ones(3),), dynamic_shapes=DYNAMIC[:1], strict=strict
    )
    model = to_onnx(program)
    assert [result.item() for result in model(torch.ones(7))] == [0.1 / 7, 7 / 0.1]


class Negated(torch.nn.Module):
    def __init__(self, texts, constant=None):
        super().__init__()
        self.texts = texts
        self.c = torch.nn.Buffer(constant) if torch.is_tensor(constant) else constant

    def forward(self, x):
        names = {"d": torch_divv3, "x": x, "c": self.c}
        # onnxruntime leaves a node alone if its result is an output of the model.
        return [-eval(text, names) for text in self.texts]


@each("shape", {"number": None, "0-dim": (), "1-dim": (1,)})
@pytest.mark.parametrize(
    "dtype, constant",
    [
        (torch.float32, 1.000001),
        (torch.float32, -1e-9),
        (torch.float64, 1 - 2**-40),
        (torch.float64, 1e-60),
    ],
)
def test_onnx_optimisers_keep_a_constant_near_zero_or_one(dtype, constant, shape):
    x = torch.tensor([1e6, -1e15, 0.0, -0.0, constant / 4, -constant / 4, torch.inf], dtype=dtype)
    texts = [
        *(f"d.{name}(x, c)" for name in ("div", "div_no_nan", "floor_divide", "remainder", "fmod")),
        *(f"d.div(x, c, rounding_mode='{mode}')" for mode in ("trunc", "ceil", "round")),
        *("d.div_v3(x, c, 2)", "d.divmod(x, c)[0]", "d.divmod(x, c)[1]", "d.div(c, x[0])"),
    ]
    module = Negated(texts, constant if shape is None else x.new_full(shape, constant)).eval()
    model = to_onnx(torch.export.export(module, (x,), strict=False))
    for got, right in zip(model(x), module(x), strict=True):
        assert_same(got, right)


def with_dynamic_length(module, x):
    program = torch.export.export(module.eval(), (x,), dynamic_shapes=DYNAMIC[:1], strict=False)
    return to_onnx(program)


@pytest.mark.parametrize(
    "text, error",
    [
        ("d.div_v3(x, 2 * x.shape[0] - 127)", "other does not fit int8"),
        ("d.floor_divide(x.shape[0], x % 100 + 1)", "a result does not fit int8"),
        ("d.div_v3(x, x - 127, 2)", "integer division by zero"),
        ("d.fmod(x.long(), x.shape[0] - 128)", "integer division by zero"),
        ("d.unravel_index(x, (1, 127))[1]", "an index is outside the shape"),
        ("d.unravel_index(x * 0, (128 - x.shape[0], 3))[1]", "an index is outside the shape"),
        ("d.unravel_index(x * 0, (255 - 2 * x.shape[0], 3))[1]", "a size is negative"),
    ],
)
def test_onnx_raises_where_eager_does(text, error):
    x = torch.arange(128).to(torch.int8)
    module = Negated([text, text])
    model = with_dynamic_length(module, x[:5].clone())
    for good in (x[:127], x[:0]):
        assert_same(model(good)[0], module(good)[0])
    with pytest.raises(Exception, match=error):
        model(x)


def test_onnx_divides_an_empty_batch_by_its_size():
    texts = ["d.floor_divide(x, x.shape[0])", "d.unravel_index(x, (x.shape[0], 2))[0]"]
    x = torch.arange(5)
    for result in with_dynamic_length(Negated(texts), x)(x[:0]):
        assert_same(result, x[:0])


@pytest.mark.skipif(not has("item() under Dynamo"), reason="this PyTorch fixes an item()")
def test_onnx_reads_the_item_of_a_uint64_as_unsigned():
    x = torch.tensor([2**63 + 1, 2**64 - 1, 5], dtype=torch.uint64)
    texts = ["d.floor_divide(x, x[0].item()).long()"]
    assert with_dynamic_length(Negated(texts), x)(x)[0].tolist() == [-1, -1, 0]
    texts = ["d.floor_divide(x.long(), x[0].item())"]
    assert with_dynamic_length(Negated(texts), x)(x)[0].tolist() == [1, 1, 0]


@each(
    "text",
    [
        "d.floor_divide(100, x)",
        "d.remainder(x, x.shape[0] - 3)",
        "d.unravel_index(x - 1, (4, 4))[0]",
    ],
)
def test_a_decomposed_program_raises_in_onnx_too(text):
    x = torch.tensor([7, 5, 3, 9])
    module = Negated([text]).eval()
    program = torch.export.export(module, (x,), dynamic_shapes=DYNAMIC[:1], strict=False)
    model = to_onnx(program.run_decompositions(decompositions()), translates=False)
    assert_same(model(x)[0], module(x)[0])
    with pytest.raises(Exception, match="out of data bounds"):
        model(torch.tensor([7, 0, 3]))


def test_a_dynamic_size_as_the_divisor_needs_no_guard():
    module, size = Negated(["d.floor_divide(x, x.shape[0])"]), torch.export.Dim("size")
    program = torch.export.export(
        module, (torch.tensor([7, -7]),), dynamic_shapes=({0: size},), strict=False
    )
    assert program.module()(torch.tensor([7, -7, 9]))[0].tolist() == [-2, 3, -3]


@each("makes_table_first", [False, True])
def test_exact_reaches_onnx_through_our_table(makes_table_first):
    texts = [
        "x.div(c, rounding_mode='trunc')",
        "x // 1e3",
        "x.int() % 2**31",
        "x.int() // (c << 21)",
    ]
    texts += ["(x % 1000).float() // 0.1", "41 / (c / 3600 * 41)", "3600.0 / c"]
    texts += ["(1001 % c.bfloat16()).float()"]
    texts += ["c.half() / x", "x.int().fmod(2.5)", "x // x.shape[0]", "x.int().float() // c.int()"]
    module = Negated(texts, torch.tensor(3600)).eval()
    x = torch.tensor([1_700_002_799, 86_399_999, 16_777_217, 102_400])
    table = torch_divv3.export.onnx_translation_table() if makes_table_first else None
    with torch_divv3.exact():
        table = table or torch_divv3.export.onnx_translation_table()
        model = torch.onnx.export(
            module,
            (x,),
            dynamic_shapes=DYNAMIC[:1],
            custom_translation_table=table,
            dynamo=True,
            verbose=False,
        )
        expected = module(x)
    assert_all_same(model(x), expected)
    assert expected[0][0] == -472222


@each("dtype", ORDERED)
def test_onnx_in_onnxruntime(dtype):
    if dtype == torch.bfloat16 and not has("bfloat16 inputs of ONNX programs"):
        pytest.skip("this PyTorch cannot run the model")
    program = to_onnx(exported(dtype))
    x, y = samples.edge_pairs(dtype)
    if dtype == torch.uint64:  # whose results the program cannot turn into tensors by itself
        session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
        arrays = session.run(None, {"x": x.numpy(), "y": y.numpy()})
        results = [torch.from_numpy(array.view(array.dtype.name)) for array in arrays]
    else:
        results = program(x, y)
    assert_as_eager(results, x, y)
