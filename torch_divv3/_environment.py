"""Reads the environment variables that are on or off."""

import os
import warnings

_ON, _OFF = ("1", "true", "on", "yes"), ("0", "false", "off", "no")


def is_on(name: str, default: bool = False) -> bool:
    """A value that means nothing gives a warning, and the default."""
    value = os.environ.get(name, "").strip()
    if value.lower() in _ON + _OFF:
        return value.lower() in _ON
    if value:
        warnings.warn(
            f"{name} is {value!r}, so it stays {'on' if default else 'off'}. "
            f"Set it to one of {', '.join(_ON)}, or {', '.join(_OFF)}.",
            stacklevel=2,
        )
    return default
