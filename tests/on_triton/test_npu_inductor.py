"""torch_npu's Inductor, which needs triton-ascend. On the stand-in it can generate no kernel."""

import pytest
import torch
from on_triton.support import assert_equal, stand_in_only

from torch_divv3 import div_v3, divmod, exact, remainder

pytestmark = [stand_in_only, pytest.mark.filterwarnings("ignore:.*ccec")]

X = torch.tensor([2**31 - 1, -5, 2**24 + 1, 1301049985], dtype=torch.int32)
Y = torch.tensor([3, 2, 1, 1009], dtype=torch.int32)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def check(function, *operands, **options):
    with torch.no_grad():
        results = torch.compile(function, options=options)(*(n.npu() for n in operands))
    for got, right in zip(results, function(*operands), strict=True):
        assert_equal(got, right)


def check_without_kernels(function, *operands):
    check(function, *operands, fallback_by_default=True)


def test_our_operators():
    check(lambda x, y: (remainder(x, y), div_v3(x, y, 2), *divmod(x, 7)), X, Y)


@exact()
def test_exact():
    check(lambda x, y: (x % y, x // 7, x.div(y, rounding_mode="trunc")), X, Y)
    check(lambda x: (x % 7, x // 0.1, x.fmod(0.1)), X.float())


def hashed(x):
    return (x.to(torch.int64) * 2654435761 % 1000003,)


def test_exact_keeps_a_widened_dividend_wide_even_after_a_run_without_it():
    with pytest.raises(AssertionError):
        check_without_kernels(lambda x: (hashed(x)[0].float(),), X)
    with exact():
        check_without_kernels(lambda x: (hashed(x)[0].float(),), X)


def test_our_functions_keep_a_widened_operand_wide():
    check_without_kernels(lambda x: (remainder(x.to(torch.int64), 2**32),), X)
    check_without_kernels(
        lambda x: (remainder(x.to(torch.int64) * 2654435761, 1000003).float(),), X
    )
    divide = torch.ops.cann.div_v3
    check_without_kernels(lambda x: (divide(x.to(torch.int64) * 2654435761, 1009, 2).float(),), X)


@exact()
def test_so_does_a_graph_break_before_the_division():
    def broken(x):
        wide = x.to(torch.int64) * 2654435761
        torch._dynamo.graph_break()
        return (wide % 1000003,)

    check_without_kernels(broken, X)
