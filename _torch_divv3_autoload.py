"""PyTorch calls `load` as it is imported. This stands outside the package so as not to load it."""

import os
import sys
import warnings


def load() -> None:
    """Never raises, since that would fail `import torch`."""
    setting = os.environ.get("TORCH_DIVV3_ACCELERATE", "")
    if setting.strip().lower() in ("", "0", "false", "off", "no"):
        return
    try:
        import torch_divv3  # noqa: F401  (which reads the variable itself)
    except Exception as error:
        message = f"TORCH_DIVV3_ACCELERATE is set, but PyTorch runs without torch_divv3. {error}"
        try:
            warnings.warn(message, stacklevel=1)
        except Warning:  # under -W error
            print(message, file=sys.stderr)
