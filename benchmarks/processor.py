"""What the figures depend on in the machine."""

import os
import platform
from pathlib import Path


def _cpuinfo(field: str) -> str:
    path = Path("/proc/cpuinfo")
    for line in path.read_text().splitlines() if path.exists() else []:
        key, _, value = line.partition(":")
        if key.strip() == field:
            return value.strip()
    return ""


def has_bf16() -> bool:
    """Whether bf16 runs in hardware; emulated, it is too slow to be worth a trial."""
    flags = f"{_cpuinfo('flags')} {_cpuinfo('Features')}".split()
    return not {"amx_bf16", "avx512_bf16", "bf16"}.isdisjoint(flags)


def describe() -> str:
    """Give the processor's name, the number of CPUs in reach and its bf16 support."""
    name = _cpuinfo("model name") or platform.machine()
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{name}, {cpus} CPUs, {'with' if has_bf16() else 'no'} bf16 instructions"
