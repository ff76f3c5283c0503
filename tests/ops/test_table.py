"""An operator is described once, so no layer and no table can lack one."""

import torch

import torch_divv3
from torch_divv3._decompositions.arithmetic import DECOMPOSITIONS
from torch_divv3._table.operators import DIVISION_KINDS, OPERATORS
from torch_divv3.export import decompositions, onnx_translation_table

NOT_ELEMENTWISE = {
    "reshape",
    "unravel_index",
    "with_numbers",
    "decomposition",
    "quotient_gradients",
}
OVERLOADS = [overload for operator in OPERATORS.values() for overload in operator.overloads()]


def test_the_table_has_the_dispatchers_operators_and_no_spare_row():
    registered = {
        name
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith(("cann::", "torch_divv3::"))
        and name.partition("::")[2].removesuffix("_single") not in NOT_ELEMENTWISE
    }
    assert {overload.name() for overload in OVERLOADS} == registered
    modes = {mode.name for operator in OPERATORS.values() for mode in operator.modes}
    chosen_by_the_rules = {name for name in DIVISION_KINDS if name.endswith("ToOdd")}
    assert modes | chosen_by_the_rules == set(DIVISION_KINDS) == set(DECOMPOSITIONS)


def test_every_overload_has_every_layer_and_form():
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    tables = decompositions(), onnx_translation_table()
    for overload in OVERLOADS:
        writes = overload._schema.is_mutable
        keys = ["CPU", "Meta", "CompositeExplicitAutograd", "Autograd"]
        keys += ["ADInplaceOrView", "Functionalize"] if writes else ["FuncTorchBatched"]
        assert all(has_kernel(overload.name(), key) for key in keys)
        assert writes or all(overload in table for table in tables)


def test_every_operator_has_a_public_function_and_only_divmod_hides_from_a_star_import():
    names = {name.partition("::")[2] for name in OPERATORS} - {"corrected", "accelerated"}
    assert all(callable(getattr(torch_divv3, name)) for name in names)
    assert names - set(torch_divv3.__all__) == {"divmod"}


def test_every_decomposition_gives_as_many_outputs_as_its_operator():
    x = torch.ones(2)
    for operator in OPERATORS.values():
        for mode in operator.modes:
            returns = operator.packet.default._schema.returns
            assert len(DECOMPOSITIONS[mode.name](x, x)) == mode.outputs == len(returns)
