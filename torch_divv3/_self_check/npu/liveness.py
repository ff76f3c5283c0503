"""After a failure in its task queue, torch_npu drops all later work and raises no more."""

import torch


class DeviceStoppedError(Exception):
    """Results from now on would be whatever was in memory."""


def check_device_still_works() -> None:
    x = torch.rand(64)
    try:
        on_npu = x.to("npu")
        works = torch.equal((on_npu + on_npu).cpu(), x + x)
    except RuntimeError:
        works = False
    if not works:
        raise DeviceStoppedError("That stopped the device, so nothing more was tried.")
