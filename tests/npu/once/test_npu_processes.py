"""What needs a process of its own: loading, and a failure that stops the task queue."""

import shutil
from pathlib import Path

import pytest
import torch
from npu_support import stand_in_only
from processes import ROOT, run_python

import torch_divv3
from torch_divv3._loading import library

# The decomposition would give the same quotient, but not register this kernel.
DIVIDE = """
    import torch
    assert torch._C._dispatch_has_kernel_for_dispatch_key("cann::div_v3", "PrivateUse1")
    print(torch_divv3.div_v3(torch.tensor([2**40 + 1]).npu(), 1, 1).item())
"""


@pytest.mark.parametrize(
    ("imports", "autoload"),
    [
        ("import torch_divv3", "1"),
        ("import torch_npu, torch_divv3", "0"),
        (
            "import importlib.util, sys, torch_divv3; importlib.util.find_spec('torch_npu');"
            "assert 'torch_npu' not in sys.modules; import torch_npu",
            "0",
        ),
    ],
    ids=["autoload", "torch_npu first", "torch_divv3 first"],
)
def test_any_order_of_imports(imports, autoload):
    printed = run_python(f"    {imports}{DIVIDE}", TORCH_DEVICE_BACKEND_AUTOLOAD=autoload)
    assert printed.split()[-1] == str(2**40 + 1)


@pytest.mark.parametrize("library", ["missing", "damaged"])
def test_without_the_npu_library_only_npu_tensors_are_refused(tmp_path, library):
    package = shutil.copytree(Path(torch_divv3.__file__).parent, tmp_path / "torch_divv3")
    shutil.copy(ROOT / "_torch_divv3_autoload.py", tmp_path)
    (path,) = package.glob("_C_npu*")
    path.unlink()
    if library == "damaged":
        path.write_text("not a library")
    printed = run_python(
        """
        import pytest, torch, torch_npu, torch_divv3
        from torch_divv3._self_check.npu import report as npu_report
        from torch_divv3 import div_v3, greater, real_div
        assert div_v3(torch.tensor([7]), 2).item() == 3
        x = torch.ones(2).npu()
        for call in (div_v3, real_div, greater, torch.ops.cann.div_v3_):
            for other in (x, 2):
                with pytest.raises(RuntimeError, match="pip install --no-build-isolation"):
                    call(x, other)
        with pytest.raises(RuntimeError, match="NPU library"):
            div_v3(x, x, out=x)
        with_numbers = torch.ops.torch_divv3.with_numbers
        for call in (
            lambda: with_numbers(x.int(), torch.tensor(2), "torch_divv3::div", 2, False, True),
            lambda: torch_divv3.unravel_index(x.long(), (2, 2)),
            lambda: torch_divv3.reshape(x, [1, 2]),
            lambda: torch_divv3.divmod(2, x),
        ):
            with pytest.raises(RuntimeError, match="NPU library"):
                call()
        assert not npu_report.report()["sound"]
        """,
        cwd=tmp_path,
        forked=True,
    )
    assert ("built without" if library == "missing" else path.name) in printed


@stand_in_only
@pytest.mark.parametrize("task_queue", ["1", "2"])
def test_a_second_phase_failure_surfaces_from_the_task_queue(task_queue):
    printed = run_python(
        """
        import time, torch, torch_npu, torch_divv3
        from fake_cann import control
        x = torch.ones(2, dtype=torch.int32).npu()
        control.arm(control.Fault.PHASE_TWO)
        try:
            torch_divv3.div_v3(x, x, 1)
            torch.npu.synchronize()
        except RuntimeError as error:
            print(error)
        # Another thread destroys the launches that were queued behind the failed one.
        deadline = time.monotonic() + 10
        while control.live_descriptors() + control.live_executors() and time.monotonic() < deadline:
            time.sleep(0.01)
        print("left:", control.live_descriptors(), control.live_executors())
        """,
        TASK_QUEUE_ENABLE=task_queue,
        forked=True,
    )
    assert "aclnnInplaceCopy: failed on demand" in printed
    assert "left: 0 0" in printed


@stand_in_only
def test_our_launch_is_not_cached_as_an_operator_that_torch_npu_was_refused():
    """In a process of its own, because torch_npu leaks the descriptors of a refused call."""
    run_python(
        """
        import pytest, torch, torch_npu, torch_divv3
        x, refused = torch.ones(2).npu(), torch.ones(2, dtype=torch.int16).npu()
        for _ in range(2):
            with pytest.raises(RuntimeError, match="aclnnNeg"):
                torch.neg(refused)
            quotient = torch_divv3.div_v3(x, x)
        """,
        TASK_QUEUE_ENABLE="1",
        forked=True,
    )


@stand_in_only
@pytest.mark.parametrize(
    ("name", "routes"),
    [("Ascend910_9391", "910B"), ("Ascend910B", "other"), ("Ascend950DT_9581", "950")],
)
def test_routes_by_the_name_of_the_chip_with_cann_9_0(name, routes):
    """There the 950 too rounds a 16-bit quotient before it truncates."""
    printed = run_python(
        """
        import torch, torch_npu, torch_divv3
        torch.npu.set_compile_mode(jit_compile=False)
        x, y = torch.tensor([86.5625]).half().npu(), torch.tensor([28.859375]).half().npu()
        assert torch.div(x, y, rounding_mode="trunc").tolist() == [3]
        assert torch_divv3.div(x, y, rounding_mode="trunc").tolist() == [2]
        print(torch.ops.torch_divv3._npu_chip())
        """,
        FAKE_CANN_CHIP=name,
        FAKE_CANN_RELEASE="9.0.0",
        forked=True,
    )
    assert printed.split() == [routes]


def test_an_operator_of_the_same_name_is_a_clear_error():
    printed = run_python(
        """
        import torch
        torch.library.define("cann::div_v3", "(Tensor x, Tensor y, int mode) -> Tensor")
        torch.library.define("cann::mod_v3", "(Tensor x, Tensor y) -> Tensor")
        try:
            import torch_divv3
        except ImportError as error:
            print(error)
        """,
        forked=True,
    )
    assert "Another extension has already registered cann::div_v3, which" in printed


def test_the_loader_looks_for_every_name_that_the_library_defines():
    assert set(library._NAMES) == {
        name.removeprefix("cann::").partition(".")[0]
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith("cann::")
    }
