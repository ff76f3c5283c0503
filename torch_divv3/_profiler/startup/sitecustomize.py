"""Python imports this as it starts, in each process of a program under --check or --profile.

It has torch_divv3 imported along with torch, and then steps aside for the user's own sitecustomize.
"""

import importlib.util
import os
import sys

_HERE = os.path.dirname(__file__)
_ROOT = os.path.normpath(os.path.join(_HERE, "..", "..", ".."))
_AUTOLOAD = "_torch_divv3_autoload"

sys.path[:] = [path for path in sys.path if path != _HERE]
if os.path.isfile(os.path.join(_ROOT, "setup.py")) and not importlib.util.find_spec("torch_divv3"):
    sys.path.append(_ROOT)  # a clone that is built in place

# By its path, since this may be another environment, which then reports that it lacks the package.
if _AUTOLOAD not in sys.modules:
    _spec = importlib.util.spec_from_file_location(_AUTOLOAD, f"{_ROOT}/{_AUTOLOAD}.py")
    assert _spec and _spec.loader
    sys.modules[_AUTOLOAD] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules[_AUTOLOAD])
sys.modules[_AUTOLOAD].load_with_torch()

# If there is none, Python ignores the ImportError.
del sys.modules["sitecustomize"]
import sitecustomize  # type: ignore[import-not-found]  # noqa: E402, F401
