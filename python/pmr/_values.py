"""Scalars and lists as the data for a place. A value that NumPy would wrap or cut is refused."""

from __future__ import annotations

import math
import numbers
import reprlib
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from pmr import _tensors

if TYPE_CHECKING:
    from numpy.typing import NDArray


def convert(data: Any, dtype: np.dtype[Any], shape: tuple[int, ...], what: str) -> NDArray[Any]:
    """Return an array of this dtype with an element for each of the shape's."""
    array = fit(data, dtype, what)
    if array.size == math.prod(shape):
        return array
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(
            f"{what} has the shape {array.shape}, which does not fill a place of the shape {shape}"
        ) from None


def fit(data: Any, dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    """Return data as an array of this dtype. Only floats may be rounded."""
    data = _tensors.unwrap(data, what)
    if dtype.names is not None:
        return _fit_records(data, dtype, what)
    given = np.asarray(data)
    if given.dtype == dtype or given.size == 0:
        return given.astype(dtype, copy=False)
    if dtype.kind in "biu":
        # NumPy turns a mix of huge and negative ints into floats.
        exact = given if given.dtype.kind in "biu" else np.asarray(data, object)
        return _fit_integers(exact, dtype, what)
    if dtype.kind in "fc":
        return _fit_floats(given, dtype, what)
    return _fit_others(given, dtype, what)


def _refuse_type(value: object, dtype: np.dtype[Any], what: str) -> NoReturn:
    raise TypeError(f"{what} has a {type(value).__name__}, but the place holds {dtype}")


def _refuse_value(value: object, dtype: np.dtype[Any], what: str) -> NoReturn:
    plain = value.item() if isinstance(value, np.generic) else value
    huge = isinstance(plain, int) and plain.bit_length() > 128  # whose repr Python may refuse
    shown = "a huge int" if huge else reprlib.repr(plain)
    raise ValueError(f"{what} has {shown}, which does not fit the place's {dtype}")


def _is_real(value: object) -> bool:
    return isinstance(value, numbers.Real | np.bool_) and not isinstance(value, np.timedelta64)


def _fit_integers(given: NDArray[Any], dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    if given.dtype.hasobject:
        for value in given.flat:
            if not _is_real(value):
                _refuse_type(value, dtype, what)
            if not -math.inf < value < math.inf or value != int(value):
                _refuse_value(value, dtype, what)
        given = np.array([int(value) for value in given.flat], object).reshape(given.shape)
    lowest, highest = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for value in int(given.min()), int(given.max()):
        if not lowest <= value <= highest:
            _refuse_value(value, dtype, what)
    return given.astype(dtype)


def _fit_floats(given: NDArray[Any], dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    takes_complex = dtype.kind == "c"
    if given.dtype.hasobject:
        for value in given.flat:
            if not _is_real(value) and not (takes_complex and isinstance(value, numbers.Complex)):
                _refuse_type(value, dtype, what)
        try:
            given = given.astype(complex if takes_complex else float)
        except OverflowError:
            _refuse_value(max(given.flat, key=abs), dtype, what)
    if given.dtype.kind not in ("biufc" if takes_complex else "biuf"):
        _refuse_type(given.flat[0], dtype, what)
    with np.errstate(all="ignore"):
        array = given.astype(dtype)
    overflowed = np.isfinite(given) & ~np.isfinite(array)
    if overflowed.any():
        _refuse_value(given[overflowed][0], dtype, what)
    return array


def _fit_others(given: NDArray[Any], dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    """Convert strings and times, and see that nothing is lost on the way back."""
    sources = {"S": "SU", "U": "SU", "M": "MSUO", "m": "miuO"}.get(dtype.kind, dtype.kind)
    if given.dtype.kind not in sources:
        _refuse_type(given.flat[0], dtype, what)
    if dtype.kind in "mM" and given.dtype.kind in "SUO":
        given = given.astype(f"{dtype.kind}8")  # in the unit that the values have
    array = given.astype(dtype)
    changed = array.astype(given.dtype) != given
    if given.dtype.kind in "mM":
        changed &= ~np.isnat(given)
    if changed.any():
        _refuse_value(given[changed][0], dtype, what)
    return array


def _fit_records(data: Any, dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    assert dtype.names is not None
    loose = np.array(data, [(name, object) for name in dtype.names])
    array = np.zeros(loose.shape, dtype)
    for name in dtype.names:
        for at in np.ndindex(loose.shape):
            array[name][at] = fit(loose[name][at], dtype[name].base, f"{what}'s field {name!r}")
    return array
