"""Reads the environment variables that are on or off."""

import os
import warnings

_ON, _OFF = ("1", "true", "on", "yes"), ("0", "false", "off", "no")


def is_on(name: str, default: bool = False) -> bool:
    """A value that means nothing gives a warning, and the default."""
    found = setting(name, f"stays {'on' if default else 'off'}")
    return default if found is None else found


def setting(name: str, otherwise: str = "is ignored") -> bool | None:
    """None if the variable is unset, or means nothing."""
    value = os.environ.get(name, "").strip()
    if value.lower() in _ON + _OFF:
        return value.lower() in _ON
    if value:
        warnings.warn(
            f"{name} is {value!r}, so it {otherwise}. "
            f"Set it to one of {', '.join(_ON)}, or {', '.join(_OFF)}.",
            stacklevel=2,
        )
    return None
