"""Views another library's tensor as an ndarray, and refuses memory that is not the CPU's."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

import pmr

if TYPE_CHECKING:
    from numpy.typing import NDArray

# DLPack's device types. The host's are plain memory, and what CUDA or ROCm has pinned.
_CPU = 1
_HOST_DEVICES = (_CPU, 3, 11)
_DEVICE_NAMES = {
    2: "CUDA",
    4: "OpenCL",
    7: "Vulkan",
    8: "Metal",
    10: "ROCm",
    13: "CUDA managed",
    14: "oneAPI",
    15: "WebGPU",
}

# An earlier NumPy makes every array read-only, whatever DLPack 1.0's flag says.
_READS_FLAGS = np.lib.NumpyVersion(np.__version__) >= "2.2.5"

# How the libraries decline, for a tensor that needs gradients or has no strides, say.
_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


def unwrap(value: object, what: str) -> Any:
    """Return an ndarray on a tensor's memory, and any other value as it is."""
    return pmr._native.unwrap_tensor(value, what)  # the extension is still loading at import


def export(tensor: Any, what: str) -> object:
    """Return a DLPack capsule, or a memoryview."""
    if not hasattr(tensor, "__dlpack__"):
        _refuse_device(tensor, what, "CUDA memory")
    try:
        device, number = tensor.__dlpack_device__()
        if device in _HOST_DEVICES:
            return _export_from_host(tensor)
    except (*_REFUSALS, AttributeError) as error:
        _refuse_export(tensor, what, error)
    kind = _DEVICE_NAMES.get(device)
    memory = f"{kind} memory" if kind else f"the memory of DLPack's device type {int(device)}"
    _refuse_device(tensor, what, f"{memory} (device {number})")


def _export_from_host(tensor: Any) -> object:
    # PyTorch exports a view such as z.conj().imag without its sign.
    if hasattr(tensor, "is_neg") and tensor.is_neg():
        raise BufferError("its memory holds the negated values, so use resolve_neg()")
    # JAX's arrays are immutable, and only their buffers say so.
    with contextlib.suppress(*_REFUSALS):
        return memoryview(tensor)
    if _READS_FLAGS:
        with contextlib.suppress(TypeError):  # the library predates these keywords
            return tensor.__dlpack__(max_version=(1, 0), copy=False)
    return tensor.__dlpack__()


def adopt(exported: object, tensor: object, what: str) -> NDArray[Any]:
    """Return an array on what export() gave, which keeps the memory alive."""
    try:
        if isinstance(exported, memoryview):
            return np.asarray(exported)
        return np.from_dlpack(_Exported(exported))
    except _REFUSALS as error:
        _refuse_export(tensor, what, error)


class _Exported:
    """Hands NumPy a capsule that is made already."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: object) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU, 0


def _refuse_device(tensor: object, what: str, memory: str) -> NoReturn:
    raise TypeError(
        f"{what} lies in {memory}, and pmr moves only the CPU's memory; copy this "
        f"{type(tensor).__name__} to the host first, as with cpu() in PyTorch or get() in CuPy"
    )


def _refuse_export(tensor: object, what: str, error: Exception) -> NoReturn:
    raise TypeError(
        f"NumPy cannot view {what}, of type {type(tensor).__name__}, through DLPack: "
        f"{str(error).rstrip('.')}; pass a dense tensor of a type that NumPy has"
    ) from error
