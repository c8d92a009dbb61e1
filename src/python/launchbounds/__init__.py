"""Sets, lists, audits and compares the launch bounds of GPU kernels, in memory, for JIT compilers.

    ptx = launchbounds.rewrite(ptx, {"kernel": "scale", "max_threads": 256})
    for kernel in launchbounds.kernels(cubin):
        print(kernel.name, kernel.bounds, kernel.resources)

Any number of threads may call these functions at once. launchbounds-rules(5) describes the rules.
"""
from __future__ import annotations

import dataclasses
import os
import warnings
from collections.abc import Iterable
from typing import Union, overload

from . import _c
from ._call import STRICT_WARNINGS, Call
from ._diagnostics import Diagnostic, DiagnosticWarning, Error, Note, Place
from ._inputs import Rules, module_bytes, read_rules
from ._kernels import Bounds, Kernel, Occupancy, Resources, kernel_from_json
from ._program import Command, Records, new_command

__all__ = ["rewrite", "kernels", "audit", "diff", "Records", "Error", "DiagnosticWarning", "Diagnostic", "Note", "Place",
           "Kernel", "Bounds", "Resources", "Occupancy"]
__version__ = _c.text(_c.library.lb_version())

Build = Union[str, bytes, bytearray, memoryview, os.PathLike[str]]

# So that a traceback shows the name that a caller can catch.
Error.__module__ = __name__
DiagnosticWarning.__module__ = __name__

# The library's warning that it has removed a byte order mark or a final NUL from PTX, since ptxas refuses them.
# A module in memory is meant for the driver, which wants that NUL.
_STRAY_BYTES = "stray-bytes"

_STRICT_OPTIONS = [f"-W{warning.decode()}" for warning in STRICT_WARNINGS]


@overload
def rewrite(module: str, rules: Rules, strict: bool = False) -> str: ...
@overload
def rewrite(module: bytearray, rules: Rules, strict: bool = False) -> bytearray: ...
@overload
def rewrite(module: bytes | memoryview, rules: Rules, strict: bool = False) -> bytes: ...


def rewrite(module: str | bytes | bytearray | memoryview, rules: Rules, strict: bool = False) -> str | bytes | bytearray:
    """Returns a copy of `module` with the bounds that `rules` ask for.

    `module` is anything that `launchbounds edit` takes. Bitcode, or a cubin beside its PTX, goes through that
    program, which runs LLVM's tools or ptxas. A str gives a str, a bytearray gives a bytearray, and any other
    buffer gives bytes. PTX that ends with a NUL, as NVRTC's does, keeps it.

    `rules` is the text of a rules file, a path object that names one, a dict for one rule or a whole file,
    or a list of rules or of paths. With `strict`, rules that do nothing are an error: an empty text, a rule that
    matches no kernel, or a key that the module can no longer take.

    Raises Error if the module or the rules cannot be read, or an edit is refused; and OSError if a rules
    file cannot be opened. Warnings have the category DiagnosticWarning.
    """
    data = module_bytes(module)
    files = read_rules(rules)
    call = Call()
    call.rewrite(data, files, strict)
    if call.needs_tool:
        with new_command() as command:
            output = command.folder / "output"
            records = command.run("edit", [*command.rules_options(files), *(_STRICT_OPTIONS if strict else ()),
                                           command.file("<input>", data), "-o", str(output)])
            if not records.passed:
                raise Error(records.diagnostics())
            _warn(records.diagnostics())
            return _same_kind(module, output.read_bytes())
    if call.status != _c.LB_OK:
        raise Error(_diagnostics_to_show(call))
    _warn(_diagnostics_to_show(call))

    if any(diagnostic.name == _STRAY_BYTES and not (diagnostic.place and diagnostic.place.member)
           for diagnostic in call.diagnostics):
        _, nul, padding = data.partition(b"\0")
        call.output.append(nul + padding)
    return _same_kind(module, b"".join(call.output))


def _same_kind(module: str | bytes | bytearray | memoryview, edited: bytes) -> str | bytes | bytearray:
    if isinstance(module, str):
        return edited.decode("utf-8", "surrogateescape")
    if isinstance(module, bytearray):
        return bytearray(edited)
    return edited


def kernels(data: str | bytes | bytearray | memoryview, rules: Rules | None = None) -> list[Kernel]:
    """Returns the kernels of `data` in their order, with the bounds that it states.

    `data` is anything that rewrite() takes, or a cubin, a fatbin, or a host object, library or executable.
    Occupancy is at the launches that `rules` state. Their bounds are not applied.

    Raises Error if it cannot be read. A fault in a kernel's bounds is a DiagnosticWarning whatever its
    severity, so that the kernel can still be looked at.
    """
    content = module_bytes(data)
    files = [] if rules is None else read_rules(rules)
    call = Call()
    call.inspect(content, files)
    if call.needs_tool:
        with new_command() as command:
            path = command.file("<input>", content)
            plain = command.run("list", [path])
            # Given rules, the program shows the bounds that they ask for, so only occupancy comes from that run.
            launched = command.run("list", [*command.rules_options(files), path]) if files else plain
        _warn(plain.diagnostics())
        return [dataclasses.replace(kernel, occupancy=at_launch.occupancy)
                for kernel, at_launch in zip(_kernels_in(plain), _kernels_in(launched))]
    if call.status not in (_c.LB_OK, _c.LB_ERR_FINDING):
        raise Error(_diagnostics_to_show(call))
    _warn(_diagnostics_to_show(call))
    return call.kernels


def audit(data: Build, rules: Rules) -> Records:
    """Returns the records of `launchbounds audit --json`, as dicts. Their `passed` is the verdict.

    `data` is a build's bytes or text, or a path object that names a file or a directory. An audit that
    confirms nothing has not passed, and has an error `unchecked`. Raises Error if an input cannot be read.
    """
    with new_command() as command:
        return command.run("audit", [*command.rules_options(read_rules(rules)), _operand(command, "<input>", data)])


def diff(old: Build, new: Build, rules: Rules | None = None) -> Records:
    """Returns the records of `launchbounds diff --json`. They have `passed` if all was compared and no kernel is worse.

    Each side is what audit() takes, or a saved listing. Raises Error if an input cannot be read.
    """
    with new_command() as command:
        options = [] if rules is None else command.rules_options(read_rules(rules))
        return command.run("diff", [*options, _operand(command, "<old>", old), _operand(command, "<new>", new)])


def _kernels_in(records: Records) -> list[Kernel]:
    return [kernel_from_json(record) for record in records if record["type"] == "kernel"]


def _operand(command: Command, name: str, build: Build) -> str:
    if isinstance(build, os.PathLike):
        path = os.fspath(build)
        return os.path.join(os.curdir, path) if path.startswith("-") else path
    data = module_bytes(build, takes_path=True)
    # The program would ask for the removal of NVRTC's final NUL, which rewrite() keeps. Binary formats have earlier ones.
    text = data.rstrip(b"\0")
    return command.file(name, data if b"\0" in text else text)


def _diagnostics_to_show(call: Call) -> tuple[Diagnostic, ...]:
    return tuple(diagnostic for diagnostic in call.diagnostics if diagnostic.name != _STRAY_BYTES)


def _warn(diagnostics: Iterable[Diagnostic]) -> None:
    """Notes are passed on too: one that stands alone says that something could not be checked."""
    for diagnostic in diagnostics:
        # Level 2 is rewrite() or kernels(), and level 3 is their caller.
        warnings.warn(DiagnosticWarning(diagnostic), stacklevel=3)
