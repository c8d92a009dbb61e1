"""Sets, lists, audits and compares the launch bounds of GPU kernels, in memory, for JIT compilers.

    ptx = launchbounds.rewrite(ptx, {"kernel": "scale", "max_threads": 256})
    for kernel in launchbounds.kernels(cubin):
        print(kernel.name, kernel.bounds, kernel.resources)

Any number of threads may call these functions at once. launchbounds-rules(5) describes the rules.
"""
from __future__ import annotations

import dataclasses
import json
import operator
import os
import pathlib
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Union, overload

from . import _c
from ._call import STRICT_WARNINGS, Call
from ._diagnostics import Diagnostic, DiagnosticWarning, Error, Note, Place
from ._kernels import Bounds, Kernel, Occupancy, Resources, kernel_from_json
from ._program import Command, Records, new_command

__all__ = ["rewrite", "kernels", "audit", "diff", "Records", "Error", "DiagnosticWarning", "Diagnostic", "Note", "Place",
           "Kernel", "Bounds", "Resources", "Occupancy"]
__version__ = _c.text(_c.library.lb_version())

Rules = Union[str, os.PathLike[str], Mapping[str, Any], Sequence[Mapping[str, Any]]]
Build = Union[str, bytes, bytearray, memoryview, os.PathLike[str]]

# So that a traceback shows the name that a caller can catch.
Error.__module__ = __name__
DiagnosticWarning.__module__ = __name__

# The library's warning that it has removed a byte order mark or a final NUL from PTX, since ptxas refuses them.
# A module in memory is meant for the driver, which wants that NUL.
_STRAY_BYTES = "stray-bytes"

_STRICT_OPTIONS = [f"-W{warning.decode()}" for warning in STRICT_WARNINGS]

# One word with a folder or a suffix, or anything that ends in .yaml and has no YAML syntax. No module or rules look so.
_FILE_NAME = re.compile(r"[\w~./-]*[./][\w-]+|[^:#]*\.ya?ml")

# JSON leaves these as they are, but YAML refuses them or takes them for line breaks.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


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
    or a list of rules. With `strict`, rules that do nothing are an error: an empty text, a rule that matches
    no kernel, or a key that the module can no longer take.

    Raises Error if the module or the rules cannot be read, or an edit is refused; and OSError if a rules
    file cannot be opened. Warnings have the category DiagnosticWarning.
    """
    data = _module_bytes(module)
    rules_name, rules_text = _read_rules(rules)
    call = Call()
    call.rewrite(data, rules_name, rules_text, strict)
    if call.needs_tool:
        with new_command() as command:
            output = command.folder / "output"
            records = command.run("edit", [*_rules_option(command, rules), *(_STRICT_OPTIONS if strict else ()),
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
    content = _module_bytes(data)
    call = Call()
    call.inspect(content, None if rules is None else _read_rules(rules))
    if call.needs_tool:
        with new_command() as command:
            path = command.file("<input>", content)
            plain = command.run("list", [path])
            # Given rules, the program shows the bounds that they ask for, so only occupancy comes from that run.
            launched = plain if rules is None else command.run("list", [*_rules_option(command, rules), path])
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
        return command.run("audit", [*_rules_option(command, rules), _operand(command, "<input>", data)])


def diff(old: Build, new: Build, rules: Rules | None = None) -> Records:
    """Returns the records of `launchbounds diff --json`. They have `passed` if all was compared and no kernel is worse.

    Each side is what audit() takes, or a saved listing. Raises Error if an input cannot be read.
    """
    with new_command() as command:
        options = [] if rules is None else _rules_option(command, rules)
        return command.run("diff", [*options, _operand(command, "<old>", old), _operand(command, "<new>", new)])


def _kernels_in(records: Records) -> list[Kernel]:
    return [kernel_from_json(record) for record in records if record["type"] == "kernel"]


def _operand(command: Command, name: str, build: Build) -> str:
    return command.file(name, build if isinstance(build, os.PathLike) else _module_bytes(build))


def _rules_option(command: Command, rules: Rules) -> list[str]:
    return ["--rules", command.file("<rules>", rules if isinstance(rules, os.PathLike) else _read_rules(rules)[1])]


def _refuse_file_name(text: str, what: str, cure: str) -> None:
    if "\n" in text:
        return
    if _FILE_NAME.fullmatch(text) or os.path.isfile(text):
        message = f"{text!r} looks like the name of a file, but a str is taken as the text of {what}"
        note = Note(None, f"to read the file, pass pathlib.Path({text!r}){cure}")
        raise Error((Diagnostic("error", "usage", None, message, (note,)),))


def _module_bytes(module: str | bytes | bytearray | memoryview) -> bytes:
    if isinstance(module, bytes):
        return module
    if isinstance(module, str):
        _refuse_file_name(module, "the module", ".read_bytes()")
        return module.encode("utf-8", "surrogateescape")
    try:
        view = memoryview(module)
    except TypeError:
        raise TypeError(f"a module must be its text or its bytes, not {type(module).__name__}") from None
    # A copy, since another thread could change the buffer while the library reads it.
    return view.tobytes()


def _read_rules(rules: Rules) -> tuple[bytes, bytes]:
    """Returns the name that diagnostics give to the rules, and their text."""
    if isinstance(rules, str):
        _refuse_file_name(rules, "the rules", "")
        return b"<rules>", rules.encode("utf-8", "surrogateescape")
    if isinstance(rules, os.PathLike):
        return os.fsencode(rules), pathlib.Path(rules).read_bytes()
    if isinstance(rules, Mapping) and "rules" in rules:
        return b"<rules>", _as_yaml(rules)
    if isinstance(rules, (Mapping, list, tuple)):
        # A line for each rule, so that the line in a diagnostic is the rule's number.
        lines = map(_as_yaml, [rules] if isinstance(rules, Mapping) else rules)
        return b"<rules>", b"rules: [" + b",\n ".join(lines) + b"]"
    raise TypeError(f"rules must be a str of YAML, a path object, a dict or a list, not {type(rules).__name__}")


def _as_yaml(value: object) -> bytes:
    """JSON is YAML. The library judges the keys and values, as it does a file's."""
    text = json.dumps(value, ensure_ascii=False, default=_plain_value)
    return _NOT_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode("utf-8", "surrogateescape")


def _plain_value(value: Any) -> object:
    """For other mappings than dict, and other integers than int, such as NumPy's."""
    return dict(value) if isinstance(value, Mapping) else operator.index(value)


def _diagnostics_to_show(call: Call) -> tuple[Diagnostic, ...]:
    return tuple(diagnostic for diagnostic in call.diagnostics if diagnostic.name != _STRAY_BYTES)


def _warn(diagnostics: Iterable[Diagnostic]) -> None:
    """Notes are passed on too: one that stands alone says that something could not be checked."""
    for diagnostic in diagnostics:
        # Level 2 is rewrite() or kernels(), and level 3 is their caller.
        warnings.warn(DiagnosticWarning(diagnostic), stacklevel=3)
