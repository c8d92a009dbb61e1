"""A kernel as Python values. The fields have the names and meanings of those in `--list --resources --json`."""
from __future__ import annotations

import ctypes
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
    """At the launch that the rules state, or else for a block of the required size, or of the maximum."""

    threads: int  # per block
    blocks: int  # NVIDIA: per SM. AMDGPU: per CU or WGP
    waves: int  # NVIDIA: warps per SM. AMDGPU: waves per SIMD
    max_waves: int  # the most that the hardware holds, in the same unit
    limit: str  # a resource, such as "registers"; "bound" if that refuses the launch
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
    occupancy: Occupancy | None  # None without resources, a launch or a thread bound, or a GPU that the library knows


def _bound_value(key: int, numbers: list[int]) -> int | tuple[int, ...]:
    dimensions = library.lb_key_dimensions(key)
    if dimensions == 1:
        return numbers[0]
    if dimensions == 2 and numbers[1] == _c.LB_NO_MAXIMUM:
        return (numbers[0],)
    return tuple(numbers[:dimensions])


def _fields_of(group: int) -> dict[str, int]:
    described = (library.lb_field_describe(field) for field in range(_c.LB_FIELD_ROOM))
    return {_c.text(info.contents.name): field for field, info in enumerate(described)
            if info and info.contents.group == group}


# From each name to its place in a record, as the library's tables have them.
_KEYS = {_c.text(name): key for key in range(_c.LB_KEY_ROOM) if (name := library.lb_key_name(key))}
_RESOURCES = _fields_of(_c.LB_IN_RESOURCES)
_OCCUPANCY = _fields_of(_c.LB_IN_OCCUPANCY)


def _bounds(record: _c.lb_record) -> dict[str, Any]:
    return {name: _bound_value(key, list(record.bounds[key].value)) for name, key in _KEYS.items()
            if record.bounds[key].presence == _c.LB_PRESENT}


def _figures(record: _c.lb_record, fields: dict[str, int]) -> dict[str, Any]:
    figures = list(record.figures)
    return {name: None if figures[field] == _c.LB_NOT_RECORDED else figures[field] for name, field in fields.items()}


def _kernel_of(record: _c.lb_record, name: str) -> Kernel:
    location = record.location.contents
    limit = _c.optional_text(record.limit)
    return Kernel(name=name,
                  symbol=_c.text(record.symbol),
                  format=_c.text(record.format),
                  arch=_c.optional_text(record.arch),
                  member=_c.optional_text(location.member),
                  line=location.line or None,
                  bounds=Bounds(**_bounds(record)),
                  unknown=tuple(name for name, key in _KEYS.items() if record.bounds[key].presence == _c.LB_UNKNOWN),
                  resources=Resources(**_figures(record, _RESOURCES)) if record.flags & _c.LB_COMPILED else None,
                  occupancy=Occupancy(limit=limit, **_figures(record, _OCCUPANCY)) if limit else None)


def read_kernel(kernel: int) -> Kernel:
    """Copies a `struct lb_kernel *`, which the library only lends for the time of its callback."""
    record = _c.lb_record(size=ctypes.sizeof(_c.lb_record))
    library.lb_kernel_record(kernel, _c.LB_BEFORE, record)
    return _kernel_of(record, _c.text(library.lb_kernel_name(kernel)))


def kernel_from_json(record: dict[str, Any]) -> Kernel:
    bounds: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in record["bounds"].items()}
    resources, occupancy = record["resources"], record["occupancy"]
    return Kernel(**{field: record[field] for field in ("name", "symbol", "format", "arch", "member", "line")},
                  bounds=Bounds(**bounds),
                  unknown=tuple(record.get("unknown", ())),
                  resources=resources and Resources(**{name: resources[name] for name in _RESOURCES}),
                  occupancy=occupancy and Occupancy(**{name: occupancy[name] for name in ("limit", *_OCCUPANCY)}))
