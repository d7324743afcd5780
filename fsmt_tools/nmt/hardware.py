"""Choosing the device and the number format that are fastest on this machine."""

import ctypes
import mmap
import os

import torch

from fsmt_tools.errors import FsmtError
from fsmt_tools.parallel import cores

_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = 1, -1, -4, -8
_HEAP = 2000 << 20


def tune_process(threads: int | None) -> None:
    """Settings for a process that does nothing but train or translate."""
    # Adam's averages for rare pieces decay into subnormal numbers, which are very slow.
    torch.set_flush_denormal(True)
    if threads or "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(threads or min(cores(), torch.get_num_threads()))
    # Each length of batch has kernels of its own, more in all than oneDNN keeps by default.
    for name in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":
        os.environ.setdefault(name, "8192")
    # glibc hands large blocks back to the kernel at once, and faults them in again at every step.
    libc = ctypes.CDLL(None)
    if hasattr(libc, "mallopt") and hasattr(mmap, "MADV_HUGEPAGE"):
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_ARENA_MAX, 1)  # other threads' arenas heed none of this
        libc.mallopt(_M_MXFAST, 0)  # small blocks that are kept apart break the heap up
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        # Every step reads all the weights, which is quicker through huge pages. This block is
        # never touched; it only marks the part of the heap that is about to be used.
        libc.malloc.restype = ctypes.c_void_p
        if block := libc.malloc(_HEAP):
            libc.madvise(ctypes.c_void_p(block & -mmap.PAGESIZE), _HEAP, mmap.MADV_HUGEPAGE)
            libc.free(ctypes.c_void_p(block))


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda":
        if (device.index or 0) >= torch.cuda.device_count():
            raise FsmtError(f"torch finds no device {name}", "use --device cpu")
        if device.index is not None:
            torch.cuda.set_device(device)
    return device


def _cpu_has(*features: str) -> bool:
    return any(map(torch.cpu.get_capabilities().get, features))


def training_precision(name: str, device: torch.device) -> str:
    """bf16 where the hardware multiplies in it; emulated, it is several times slower than fp32."""
    if name != "auto":
        return name
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if _cpu_has("amx_bf16", "avx512_bf16") else "fp32"


def decoding_precision(name: str, device: torch.device) -> str:
    """int8 on a processor with integer dot products; without them it is no faster than fp32."""
    if name == "int8" and not (device.type == "cpu" and _cpu_has("avx2")):
        raise FsmtError("int8 runs only on x86 processors with AVX2", "leave out --precision")
    if name == "auto" and device.type == "cpu" and has_int8_products():
        return "int8"
    return training_precision(name, device)


def has_int8_products() -> bool:
    return _cpu_has("amx_int8", "avx512_vnni", "avx_vnni")


def float_type(precision: str) -> torch.dtype:
    return torch.bfloat16 if precision == "bf16" else torch.float32
