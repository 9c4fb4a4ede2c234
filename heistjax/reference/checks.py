"""Checks on the settings that an engine is given."""

import struct

from heistjax.errors import InputError, quote


def amount(name: str, value: float, most: int) -> float:
    if isinstance(value, bool) or not hasattr(value, "__float__") or not -most <= value <= most:
        raise InputError(f"{name} must be a number from -{most} to {most}, not {quote(value)}")
    return float(value)


def chance(name: str, value: float) -> float:
    """Check that `value` is a probability, and return it as the nearest 32-bit float."""
    if isinstance(value, bool) or not hasattr(value, "__float__") or not 0 <= value <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {quote(value)}")
    return single(value)


def single(value: float) -> float:
    """Returns the nearest 32-bit float."""
    return float(struct.unpack("f", struct.pack("f", value))[0])


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be true or false, not {quote(value)}")
    return value
