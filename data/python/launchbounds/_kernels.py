"""A kernel as Python values. The fields have the names and meanings of those in `--list --resources --json`."""
from __future__ import annotations

import ctypes
import itertools
from dataclasses import dataclass
from typing import Any

from . import _c
from ._c import library


@dataclass(frozen=True)
class Bounds:
    """The keys of launchbounds-rules(5). One that the kernel does not have is None. A size is (x, y, z)."""

    max_threads: tuple[int, int, int] | None = None
    required_threads: tuple[int, int, int] | None = None
    hint_threads: tuple[int, int, int] | None = None
    min_blocks: int | None = None
    max_registers: int | None = None
    max_cluster_blocks: int | None = None
    required_cluster_blocks: tuple[int, int, int] | None = None
    waves_per_eu: tuple[int] | tuple[int, int] | None = None  # (min,) or (min, max)


@dataclass(frozen=True)
class Resources:
    """What the compiler made of a kernel. A figure that the input does not record is None, never 0."""

    registers: int | None  # per thread; VGPRs on AMDGPU
    scalar_registers: int | None  # AMDGPU only
    shared_bytes: int | None  # static; LDS on AMDGPU
    stack_bytes: int | None  # per thread, callees included
    spills: int | None  # spill and refill instructions in a cubin; spilled VGPRs on AMDGPU
    launchable_threads: int | None  # the largest block that the code and its bounds allow
    scalar_spills: int | None  # this and the next two: AMDGPU only
    accumulator_registers: int | None  # AGPRs
    wave_size: int | None


@dataclass(frozen=True)
class Occupancy:
    """For a block of the required size, or else of the maximum."""

    threads: int  # per block
    blocks: int  # NVIDIA: per SM. AMDGPU: per CU or WGP
    waves: int  # NVIDIA: warps per SM. AMDGPU: waves per SIMD
    max_waves: int  # the most that the hardware holds, in the same unit
    limit: str  # the limiting resource, such as "registers"
    percent: int  # of the wave slots that whole blocks fill


@dataclass(frozen=True)
class Kernel:
    """One kernel of one module. A container has a record for each architecture and format that it holds."""

    name: str  # demangled, without return type and parameters
    symbol: str
    format: str  # "ptx", "cubin", "amdgpu", "amdgpu-asm" or "llvm-ir"
    arch: str | None
    member: str | None  # the place inside a container
    line: int | None  # in text
    bounds: Bounds
    unknown: tuple[str, ...]  # keys whose values are macro arguments, in assembly
    resources: Resources | None  # None for PTX and IR
    occupancy: Occupancy | None  # None without resources, a thread bound, or a GPU that the library knows


def _bound_value(key: int, numbers: list[int]) -> int | tuple[int, ...]:
    dimensions = library.lb_key_dimensions(key)
    if dimensions == 1:
        return numbers[0]
    if dimensions == 2 and numbers[1] == _c.LB_NO_MAXIMUM:
        return (numbers[0],)
    return tuple(numbers[:dimensions])


def _read_bounds(kernel: int) -> tuple[Bounds, tuple[str, ...]]:
    """Returns the bounds, and the keys whose values are unknown."""
    present: dict[str, Any] = {}
    unknown = []
    numbers = (ctypes.c_uint32 * 3)()
    for key in itertools.count():
        name = library.lb_key_name(key)
        if name is None:
            break
        presence = library.lb_kernel_bound(kernel, _c.LB_BEFORE, key, numbers)
        if presence == _c.LB_PRESENT:
            present[_c.text(name)] = _bound_value(key, list(numbers))
        elif presence == _c.LB_UNKNOWN:
            unknown.append(_c.text(name))
    return Bounds(**present), tuple(unknown)


def _recorded(figure: int) -> int | None:
    return None if figure == _c.LB_NOT_RECORDED else figure


def _read_resources(kernel: int) -> Resources | None:
    figures = _c.lb_figures(size=ctypes.sizeof(_c.lb_figures))
    if library.lb_kernel_figures(kernel, _c.LB_BEFORE, figures) != _c.LB_OK:
        return None
    return Resources(registers=_recorded(figures.registers),
                     scalar_registers=_recorded(figures.scalar_registers),
                     shared_bytes=_recorded(figures.shared_bytes),
                     stack_bytes=_recorded(figures.stack_bytes),
                     spills=_recorded(figures.spills),
                     launchable_threads=_recorded(figures.launchable_threads),
                     scalar_spills=_recorded(figures.scalar_spills),
                     accumulator_registers=_recorded(figures.accumulator_registers),
                     wave_size=_recorded(figures.wave_size))


def _read_occupancy(kernel: int) -> Occupancy | None:
    occupancy = _c.lb_occupancy(size=ctypes.sizeof(_c.lb_occupancy))
    if library.lb_kernel_occupancy(kernel, _c.LB_BEFORE, occupancy) != _c.LB_OK:
        return None
    return Occupancy(threads=occupancy.threads, blocks=occupancy.blocks, waves=occupancy.waves,
                     max_waves=occupancy.max_waves, limit=_c.text(occupancy.limit), percent=occupancy.percent)


def read_kernel(kernel: int) -> Kernel:
    """Copies a `struct lb_kernel *`, which the library only lends for the time of its callback."""
    location = library.lb_kernel_location(kernel).contents
    bounds, unknown = _read_bounds(kernel)
    return Kernel(name=_c.text(library.lb_kernel_name(kernel)),
                  symbol=_c.text(library.lb_kernel_symbol(kernel)),
                  format=_c.text(library.lb_kernel_format(kernel)),
                  arch=_c.optional_text(library.lb_kernel_arch(kernel)),
                  member=_c.optional_text(location.member),
                  line=location.line or None,
                  bounds=bounds,
                  unknown=unknown,
                  resources=_read_resources(kernel),
                  occupancy=_read_occupancy(kernel))
