"""The unit that ends a name, and astropy's Quantities, without importing astropy."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from ._core import InputError

# The longer endings first.
_UNITS = {
    "_hz_s2": "Hz / s2",
    "_hz_s": "Hz / s",
    "_deg_s": "deg / s",
    "_w_m2": "W / m2",
    "_deg": "deg",
    "_hz": "Hz",
    "_jy": "Jy",
    "_pc": "pc",
    "_s": "s",
    "_w": "W",
}

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def unit_of(name: str) -> str | None:
    return next((unit for ending, unit in _UNITS.items() if name.endswith(ending)), None)


def plain(name: str, value: Any) -> Any:
    """With each Quantity in it as a number, in the unit of its name."""
    if hasattr(value, "to_value") and hasattr(value, "unit"):
        unit = unit_of(name)
        try:
            return value.to_value(unit or "").tolist()
        except ValueError as error:  # which astropy's errors of units are
            raise InputError(f"{name} is in {unit or 'no unit'}, not in {value.unit}") from error
    if isinstance(value, dict):
        by_target = name in ("sefd_jy", "distance_pc")
        return {key: plain(name if by_target else key, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(plain(name, item) for item in value)
    return value


def takes_quantities(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    @wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        for name, value in keywords.items():
            keywords[name] = plain("mask_hz" if name == "mask" else name, value)
        return function(*arguments, **keywords)

    return call
